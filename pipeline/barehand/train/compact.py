"""The compact translator's objective: DAD, and supervision of its matte, fill and structure on pairs."""

from copy import deepcopy

from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, max_pool2d

from barehand.config import Compact
from barehand.nets.compact import FindAndPaint
from barehand.nets.matte import STRUCTURE_STRIDE, Recovery
from barehand.nets.tensors import drawn
from barehand.train.dad import DadObjective, Translation, both
from barehand.train.objective import Batch, masked_mean
from barehand.train.pairs import DadBatches
from barehand.train.pools import Pools

# Markers are small, so without a term of their own the fill would hardly be trained.
FILL_WEIGHT = 0.5


def matte_target(cover: Tensor) -> Tensor:
    """Whatever a degradation touches, and one pixel more: a tight matte leaves a rim."""
    return max_pool2d((cover > 0.1).float(), 3, stride=1, padding=1)


def small_mark_boost(target: Tensor) -> Tensor:
    """[N, 1, 1, 1] in [0.25, 3]. Without it a glove's pixels would outweigh a hundred rings'."""
    return (0.04 / (target.mean(dim=(2, 3), keepdim=True) + 1e-6)).sqrt().clamp(0.25, 3)


def fill_loss(fill: Tensor, bare: Tensor, target: Tensor) -> Tensor:
    """Each example's root mean square error under its marks, so that small marks count as much as large ones."""
    area = target.sum(dim=(1, 2, 3))
    squared = ((fill - bare).square() * target).sum(dim=(1, 2, 3)) / (3 * area + 1)
    return masked_mean((squared + 1e-5).sqrt(), (area / 100).clamp(max=1))


def structure_loss(predicted: Tensor, normal: Tensor, inside: Tensor) -> Tensor:
    """Normals on the hand and the mask everywhere, for the examples whose normal map is not all black."""
    on_hand = drawn(normal)
    known = on_hand.amax(dim=(2, 3), keepdim=True)
    normal, on_hand, inside = (avg_pool2d(full, STRUCTURE_STRIDE) for full in (normal * on_hand, on_hand, inside))
    mask_error = binary_cross_entropy_with_logits(predicted[:, 3:], on_hand, reduction="none")
    normal_error = (predicted[:, :3] * on_hand - normal).square()
    return masked_mean(mask_error, known * inside) + masked_mean(normal_error, (on_hand > 0) * inside)


def compact_batches(pools: Pools, settings: Compact) -> DadBatches:
    shares = settings.objects, settings.rendered, settings.untouched, settings.window
    return DadBatches(pools, settings.partner, settings.schedule.batch, settings.dad.judged, *shares)


class CompactObjective(DadObjective):
    def __init__(self, settings: Compact, size: int, margin: float, start: FindAndPaint | None = None) -> None:
        network = deepcopy(start).requires_grad_() if start else FindAndPaint(settings.width)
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
        losses = {
            "matte": self.settings.matte * masked_mean(matte_error * (1 - target + boost), inside),
            "fill": FILL_WEIGHT * fill_loss(paired.fill, batch["bare"], target),
            "structure": self.settings.structure * structure_loss(paired.structure, batch["structure"], inside),
        }
        return Translation([recovery.image], both(batch, "hand"), losses)

    def preview(self, batch: Batch) -> list[Tensor]:
        recovery = self.model(batch["image"], batch["mode"])
        normal, logit = recovery.structure.split([3, 1], dim=1)
        structure = (normal + 1) * logit.sigmoid() - 1
        enlarged = structure.repeat_interleave(STRUCTURE_STRIDE, 2).repeat_interleave(STRUCTURE_STRIDE, 3)
        return [batch["image"], enlarged, recovery.matte, recovery.image, batch["bare"]]
