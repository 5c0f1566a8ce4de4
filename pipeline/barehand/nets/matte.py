"""What a compact translator returns."""

from typing import NamedTuple

from torch import Tensor

STRUCTURE_STRIDE = 4


class Recovery(NamedTuple):
    image: Tensor
    matte: Tensor
    fill: Tensor
    matte_logits: Tensor
    structure: Tensor  # [N, 4, H / 4, W / 4]: the bare hand's normal, then the logit of its mask


def matte_of(logits: Tensor, low: float, high: float) -> Tensor:
    """Exactly 0 below the confidence `low`, so that pixels with nothing to remove keep their values."""
    return ((logits.sigmoid() - low) / (high - low)).clamp(0, 1)
