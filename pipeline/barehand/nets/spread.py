from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import interpolate

SKIN_AND_BACKGROUND = [(0.35, 0.0, -0.15), (0.0, 0.0, 0.0)]  # their colours where none shows


@torch.no_grad()
def spread(image: Tensor, weights: Tensor, defaults: Sequence[tuple[float, float, float]]) -> Tensor:
    """For each of K weight maps [N, K, H, W], the image's colours carried from where it is high to everywhere.

    Pull-push: weighted averages on a pyramid, each level filling the holes of the finer one. [N, 3 K, H, W].
    A map that is 0 everywhere gives its default colour.
    """
    image, weights = image.float(), weights.float()
    weighted = torch.cat([torch.cat([image * weight, weight], dim=1) for weight in weights.split(1, dim=1)], dim=1)
    pyramid = [weighted.contiguous(memory_format=torch.channels_last)]
    while pyramid[-1].shape[-1] % 2 == pyramid[-1].shape[-2] % 2 == 0:
        pyramid.append(interpolate(pyramid[-1], scale_factor=0.5, mode="bilinear"))
    default = image.new_tensor([(*rgb, 1) for rgb in defaults]).view(-1, 1, 1)
    total = pyramid[-1].mean(dim=(2, 3), keepdim=True) + 1e-3 * default
    for level in reversed(pyramid):
        total = level + 0.15 * interpolate(total, level.shape[2:], mode="bilinear")
    return torch.cat([sums[:, :3] / sums[:, 3:] for sums in total.split(4, dim=1)], dim=1)
