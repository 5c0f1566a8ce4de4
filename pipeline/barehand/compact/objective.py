"""The compact translator's objective: DAD, and supervision of its matte, fill, structure and flaws on pairs."""

from collections.abc import Iterator
from copy import deepcopy
from math import ceil
from typing import cast

from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, interpolate, softplus

from barehand.compact.network import FindAndPaint, Recovery
from barehand.config import Compact
from barehand.models import SURE_LOGIT, SURE_SHARE
from barehand.train.dad import DadObjective, Translation, both
from barehand.train.device import drawn
from barehand.train.layers import add_normalisation, fold_normalisation
from barehand.train.mattes import SMALLEST_MARK, STRIDE, Marks, grown
from barehand.train.objective import Batch, Losses, masked_mean

FLAW_WEIGHT = 0.3
PRESENCE_WEIGHT, VERDICT_WEIGHT = 0.01, 0.06  # times the matte's
GLARING = 32 / 127.5  # a difference between two images


def presence_loss(logits: Tensor, hand: Tensor) -> Tensor:
    """No one has said where an unpaired photo's marks are, but there is one somewhere on its hand."""
    on_hand = (logits - 20 * (1 - hand)).flatten(1)
    return softplus(-on_hand.topk(ceil(SMALLEST_MARK * on_hand.shape[1])).values).clamp(max=6).mean()


def verdict_loss(logits: Tensor, conviction: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    """Whether each hand wears anything, as recovery decides it. To harm a bare hand costs twice a miss."""
    strongest = logits.flatten(1).topk(ceil(SURE_SHARE * logits[0].numel())).values.mean(dim=1)
    is_bare, is_marked = target.sum(dim=(1, 2, 3)) == 0, (target * counted).sum(dim=(1, 2, 3)) > 20
    verdict = strongest + conviction - SURE_LOGIT
    return (2 * is_bare * softplus(verdict) + is_marked * softplus(-verdict)).mean()


def flaw_loss(logits: Tensor, error: Tensor) -> Tensor:
    wrong = (avg_pool2d(error.abs().mean(dim=1, keepdim=True), STRIDE) / GLARING).square().clamp(max=1)
    return binary_cross_entropy_with_logits(logits, wrong)


def structure_loss(predicted: Tensor, normal: Tensor, hand: Tensor, inside: Tensor) -> Tensor:
    """Normals on the mesh and the silhouette everywhere, for the examples whose normal map is not all black."""
    on_mesh = drawn(normal)
    known = on_mesh.amax(dim=(2, 3), keepdim=True)
    normal, on_mesh, hand, inside = (avg_pool2d(x, STRIDE) for x in (normal * on_mesh, on_mesh, hand, inside))
    mask_error = binary_cross_entropy_with_logits(predicted[:, 3:], hand, reduction="none")
    normal_error = (predicted[:, :3] * on_mesh - normal).square()
    return masked_mean(mask_error, known * inside) + masked_mean(normal_error, (on_mesh > 0) * inside)


def mirrored(batch: Batch) -> Batch:
    flipped = {name: tensor.flip(-1) if tensor.ndim == 4 else tensor for name, tensor in batch.items()}
    normal = flipped["structure"]
    normal[:, :1] *= 1 - 2 * drawn(normal)  # Eq D.2
    return flipped


class CompactObjective(DadObjective):
    def __init__(self, settings: Compact, size: int, margin: float, start: FindAndPaint | None = None) -> None:
        network = deepcopy(start).requires_grad_() if start else FindAndPaint(settings.width)
        if not start:
            add_normalisation(network)
        network.config |= {"size": size, "margin": margin}
        super().__init__(network, settings.dad)
        self.settings = settings

    @property
    def network(self) -> FindAndPaint:
        return cast(FindAndPaint, self.model)

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        echo = step % self.settings.schedule.echoes
        return super().losses(mirrored(batch) if echo % 2 else batch, step)

    def translate(self, images: Tensor, modes: Tensor, batch: Batch) -> Translation:
        inside, bare = batch["inside"], batch["bare"]
        marks, near_hand = Marks.of(batch), _near(both(batch, "hand"))
        recovery = self.model(images, modes, marks.forced(batch))
        paired = Recovery(*(output[: len(inside)] for output in recovery))

        presence = presence_loss(recovery.matte_logits[len(inside) :], batch["unpaired_hand"])
        verdict = verdict_loss(paired.matte_logits, paired.conviction, *marks)
        structure = structure_loss(paired.structure, batch["structure"], batch["hand"], inside)
        losses = marks.losses(batch, paired.matte_logits, paired.matte, paired.fill, self.settings.matte) | {
            "verdict": self.settings.matte * VERDICT_WEIGHT * verdict,
            "presence": self.settings.matte * PRESENCE_WEIGHT * presence,
            "flaws": FLAW_WEIGHT * flaw_loss(paired.flaw_logits, (paired.image.detach() - bare) * inside),
            "structure": self.settings.structure * structure,
        }
        # A photo's mask is rough. Held to it, the translator would keep a glove's rim as background.
        return Translation([recovery.image], near_hand, losses)

    def finish(self) -> None:
        fold_normalisation(self.model)

    def preview(self, batch: Batch) -> list[Tensor]:
        recovery = self.model(batch["image"], batch["mode"])
        normal, logit = recovery.structure.split([3, 1], dim=1)
        structure = interpolate((normal + 1) * logit.sigmoid() - 1, scale_factor=STRIDE)
        return [batch["image"], structure, recovery.matte, recovery.image, batch["bare"]]


def _near(hand: Tensor) -> Tensor:
    return interpolate(grown(avg_pool2d(hand, 8).ceil()), scale_factor=8)
