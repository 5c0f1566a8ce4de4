"""Replacing only what a matte picks: a first guess at what lies under it, and the losses that teach matte and fill."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, interpolate, max_pool2d

from barehand.models import MATTE_RAMP
from barehand.train.layers import joined
from barehand.train.objective import Batch, Losses, masked_mean

STRIDE = 4  # the side of a cell, in pixels
SKIN_AND_BACKGROUND = [(0.35, 0.0, -0.15), (0.0, 0.0, 0.0)]  # their colours where none shows
PYRAMID_LEVELS = 6
# Markers are small, so without terms of their own the fill would hardly be trained.
FILL_WEIGHT, EDGE_WEIGHT = 0.7, 0.7
OVERLAP_WEIGHT = 0.25  # times the matte's
FORCED_SHARE = 0.4  # of the pairs, in which what the matte missed is filled too
SMALLEST_MARK = 1e-3  # as a share of the crop
VISIBLE, FINDABLE = 0.035, 0.055  # contrasts


def matte_of(logits: Tensor) -> Tensor:
    """Exactly 0 below the ramp, so that pixels with nothing to remove keep their values."""
    low, high = MATTE_RAMP
    return ((logits.sigmoid() - low) / (high - low)).clamp(0, 1)


def nearby_colours(image: Tensor, matte: Tensor, hand: Tensor) -> tuple[Tensor, Tensor]:
    """For each cell: the colour of the nearest bare skin, and that of skin or background, whichever belongs there.

    Pull-push: weighted averages on a pyramid, each level filling the holes of the finer one.
    """
    # Exactly 0 under the matte: even a trace of a marker's own colour would outweigh what is further off.
    clean, cells = (1 - 8 * avg_pool2d(matte, STRIDE)).clamp(min=0), avg_pool2d(image, STRIDE)
    weights = [clean * (side - 0.25).clamp(min=0).square() for side in (hand, 1 - hand)]
    pyramid = [joined(*(part for weight in weights for part in (cells * weight, weight)))]
    for _ in range(PYRAMID_LEVELS):
        pyramid.append(avg_pool2d(pyramid[-1], 2, ceil_mode=True))
    default = image.new_tensor([(*rgb, 1) for rgb in SKIN_AND_BACKGROUND]).view(-1, 1, 1)
    total = pyramid[-1].mean(dim=(2, 3), keepdim=True) + 1e-3 * default
    for level in reversed(pyramid):
        total = level + 0.15 * interpolate(total, level.shape[2:], mode="bilinear")
    skin, background = (sums[:, :3] / sums[:, 3:] for sums in total.split(4, dim=1))
    return skin, (background + hand * (skin - background)).contiguous()


class Marks(NamedTuple):
    """The truth about a batch's pairs, as masks."""

    target: Tensor  # what is to be replaced
    counted: Tensor  # where a matte is judged

    @classmethod
    def of(cls, batch: Batch) -> "Marks":
        difference = contrast(batch["image"], batch["bare"])
        target = matte_target(batch["cover"], difference) * batch["inside"]
        # A marker that blur and noise have swallowed cannot be found; asked to, a network would learn to guess.
        seen = interpolate(grown(max_pool2d(difference, STRIDE)), scale_factor=STRIDE) > FINDABLE
        return cls(target, batch["inside"] * (1 - target * ~seen))

    def forced(self, batch: Batch) -> Tensor:
        """What to fill whatever the matte says, in the pairs and then in the unpaired photos."""
        chosen = torch.rand_like(self.target[..., :1, :1]) < FORCED_SHARE
        return torch.cat([self.target * chosen, torch.zeros_like(batch["unpaired_inside"])])

    def losses(self, batch: Batch, logits: Tensor, matte: Tensor, fill: Tensor, weight: float) -> Losses:
        """`weight` is that of the matte's terms."""
        target, counted = self
        error = binary_cross_entropy_with_logits(logits, target, reduction="none")
        # Only at real gear. Rewarded for copying what a wrong matte covers, a fill would copy faint markers too.
        colours, edges = fill_losses(fill - batch["bare"], matte.detach() * grown(target) * batch["inside"])
        return {
            "matte": weight * masked_mean(error * (1 - target + target * small_mark_boost(target)), counted),
            "overlap": weight * OVERLAP_WEIGHT * overlap_loss(logits.sigmoid() * counted, target * counted),
            "fill": FILL_WEIGHT * colours,
            "edges": EDGE_WEIGHT * edges,
        }


def contrast(image: Tensor, bare: Tensor) -> Tensor:
    """The largest difference of any colour, over the light that is there. Black counts as a quarter of white."""
    return (image - bare).abs().amax(dim=1, keepdim=True) / (bare.mean(dim=1, keepdim=True) + 1.5)


def matte_target(cover: Tensor, difference: Tensor) -> Tensor:
    """What gear mostly hides, and what its blur or shadow visibly changes. The rest is better kept than painted."""
    fringe = grown(cover) > 0.02
    return ((cover > 0.4) | fringe & (difference > VISIBLE)).float()


def small_mark_boost(target: Tensor) -> Tensor:
    """[N, 1, 1, 1] in [0.25, 3]. Without it a glove's pixels would outweigh a hundred rings'."""
    return (0.04 / (target.mean(dim=(2, 3), keepdim=True) + 1e-6)).sqrt().clamp(0.25, 3)


def overlap_loss(confidence: Tensor, target: Tensor) -> Tensor:
    """Dice, for each example: to miss its only ring, or to mark a bare hand, costs as much as to miss a glove."""
    common, total = (values.mean(dim=(1, 2, 3)) for values in (confidence * target, confidence.square() + target))
    return 1 - ((2 * common + SMALLEST_MARK) / (total + SMALLEST_MARK)).mean()


def fill_losses(error: Tensor, matte: Tensor) -> tuple[Tensor, Tensor]:
    """Each example's errors under its matte, so that small marks count as much as large ones.

    The first is the root mean square. The second is on the steps between pixels: it asks for outlines, not ghosts.
    """
    area, error = matte.sum(dim=(1, 2, 3)), error * matte
    squared = error.square().sum(dim=(1, 2, 3)) / (3 * area + 1)
    steps = sum(error.diff(dim=axis).abs().sum(dim=(1, 2, 3)) for axis in (2, 3)) / (3 * area + 1)
    counts = (area / 100).clamp(max=1)
    return masked_mean((squared + 1e-5).sqrt(), counts), masked_mean(steps, counts)


def grown(mask: Tensor) -> Tensor:
    return max_pool2d(mask, 3, stride=1, padding=1)
