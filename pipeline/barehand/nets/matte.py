"""What a compact translator returns."""

from typing import NamedTuple

from torch import Tensor

STRUCTURE_STRIDE = 4
# The matte is exactly 0 below this confidence, so that pixels with nothing to remove keep their values.
MATTE_RAMP = (0.15, 0.5)


class Recovery(NamedTuple):
    image: Tensor
    matte: Tensor
    fill: Tensor
    matte_logits: Tensor
    structure: Tensor  # [N, 4, H / 4, W / 4]: the bare hand's normal, then the logit of its mask


def matte_of(logits: Tensor) -> Tensor:
    low, high = MATTE_RAMP
    return ((logits.sigmoid() - low) / (high - low)).clamp(0, 1)
