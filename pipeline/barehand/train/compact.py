"""The compact translator's objective: DAD, and supervision of its matte, fill and structure on pairs."""

from copy import deepcopy
from math import ceil

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, interpolate, max_pool2d, softplus

from barehand.config import Compact
from barehand.nets.compact import FindAndPaint
from barehand.nets.matte import STRUCTURE_STRIDE, Recovery
from barehand.nets.normalised import add_normalisation, fold_normalisation
from barehand.nets.tensors import drawn
from barehand.train.dad import DadObjective, Translation
from barehand.train.objective import Batch, masked_mean
from barehand.train.pairs import DadBatches
from barehand.train.pools import Pools

# Markers are small, so without a term of their own the fill would hardly be trained.
FILL_WEIGHT = 0.5
OVERLAP_WEIGHT, PRESENCE_WEIGHT = 0.25, 0.01  # times the matte's
SMALLEST_MARK = 1e-3  # as a share of the crop


def matte_target(cover: Tensor) -> Tensor:
    """Whatever a degradation touches, and one pixel more: a tight matte leaves a rim."""
    return max_pool2d((cover > 0.1).float(), 3, stride=1, padding=1)


def small_mark_boost(target: Tensor) -> Tensor:
    """[N, 1, 1, 1] in [0.25, 3]. Without it a glove's pixels would outweigh a hundred rings'."""
    return (0.04 / (target.mean(dim=(2, 3), keepdim=True) + 1e-6)).sqrt().clamp(0.25, 3)


def overlap_loss(confidence: Tensor, target: Tensor) -> Tensor:
    """Dice, for each example: to miss its only ring, or to mark a bare hand, costs as much as to miss a glove."""
    common, total = (values.mean(dim=(1, 2, 3)) for values in (confidence * target, confidence.square() + target))
    return 1 - ((2 * common + SMALLEST_MARK) / (total + SMALLEST_MARK)).mean()


def presence_loss(logits: Tensor, hand: Tensor) -> Tensor:
    """No one has said where an unpaired photo's marks are, but there is one somewhere on its hand."""
    on_hand = (logits - 20 * (1 - hand)).flatten(1)
    return softplus(-on_hand.topk(ceil(SMALLEST_MARK * on_hand.shape[1])).values).clamp(max=6).mean()


def fill_loss(fill: Tensor, bare: Tensor, target: Tensor) -> Tensor:
    """Each example's root mean square error under its marks, so that small marks count as much as large ones."""
    area = target.sum(dim=(1, 2, 3))
    squared = ((fill - bare).square() * target).sum(dim=(1, 2, 3)) / (3 * area + 1)
    return masked_mean((squared + 1e-5).sqrt(), (area / 100).clamp(max=1))


def structure_loss(predicted: Tensor, normal: Tensor, hand: Tensor, inside: Tensor) -> Tensor:
    """Normals on the mesh and the silhouette everywhere, for the examples whose normal map is not all black."""
    on_mesh = drawn(normal)
    known = on_mesh.amax(dim=(2, 3), keepdim=True)
    normal, on_mesh, hand, inside = (avg_pool2d(x, STRUCTURE_STRIDE) for x in (normal * on_mesh, on_mesh, hand, inside))
    mask_error = binary_cross_entropy_with_logits(predicted[:, 3:], hand, reduction="none")
    normal_error = (predicted[:, :3] * on_mesh - normal).square()
    return masked_mean(mask_error, known * inside) + masked_mean(normal_error, (on_mesh > 0) * inside)


def compact_batches(pools: Pools, settings: Compact) -> DadBatches:
    shares = settings.objects, settings.rendered, settings.untouched, settings.window
    return DadBatches(pools, settings.partner, settings.schedule.batch, settings.dad.judged, *shares)


class CompactObjective(DadObjective):
    def __init__(self, settings: Compact, size: int, margin: float, start: FindAndPaint | None = None) -> None:
        network = deepcopy(start).requires_grad_() if start else FindAndPaint(settings.width)
        if not start:
            add_normalisation(network)
        network.config |= {"size": size, "margin": margin}
        super().__init__(network, settings.dad)
        self.settings = settings

    def translate(self, images: Tensor, modes: Tensor, batch: Batch) -> Translation:
        recovery = self.model(images, modes)
        paired = Recovery(*(output[: len(batch["image"])] for output in recovery))
        inside = batch["inside"]
        target = matte_target(batch["cover"]) * inside
        matte_error = binary_cross_entropy_with_logits(paired.matte_logits, target, reduction="none")
        boost = target * small_mark_boost(target)
        overlap = overlap_loss(paired.matte_logits.sigmoid() * inside, target)
        presence = presence_loss(recovery.matte_logits[len(inside) :], batch["unpaired_hand"])
        structure = structure_loss(paired.structure, batch["structure"], batch["hand"], inside)
        losses = {
            "matte": self.settings.matte * masked_mean(matte_error * (1 - target + boost), inside),
            "overlap": self.settings.matte * OVERLAP_WEIGHT * overlap,
            "presence": self.settings.matte * PRESENCE_WEIGHT * presence,
            "fill": FILL_WEIGHT * fill_loss(paired.fill, batch["bare"], target),
            "structure": self.settings.structure * structure,
        }
        # An unpaired photo's mask is rough. Held to it, the translator would keep a glove's rim as background.
        near_hand = interpolate(max_pool2d(batch["unpaired_hand"], 24, stride=8, padding=8), scale_factor=8)
        return Translation([recovery.image], torch.cat([batch["hand"], near_hand]), losses)

    def finish(self) -> None:
        fold_normalisation(self.model)

    def preview(self, batch: Batch) -> list[Tensor]:
        recovery = self.model(batch["image"], batch["mode"])
        normal, logit = recovery.structure.split([3, 1], dim=1)
        structure = (normal + 1) * logit.sigmoid() - 1
        enlarged = structure.repeat_interleave(STRUCTURE_STRIDE, 2).repeat_interleave(STRUCTURE_STRIDE, 3)
        return [batch["image"], enlarged, recovery.matte, recovery.image, batch["bare"]]
