"""The boundary between 8-bit pictures and networks."""

import numpy as np
import torch
from torch import Tensor


def to_tensor(pictures: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """uint8 images [N, H, W, 3] -> [N, 3, H, W] in [-1, 1]; uint8 masks [N, H, W] -> [N, 1, H, W] in [0, 1]."""
    unit = torch.as_tensor(pictures).to(device, non_blocking=True) / 255
    return unit[:, None] if unit.ndim == 3 else (2 * unit - 1).permute(0, 3, 1, 2)


def to_pictures(tensor: Tensor) -> np.ndarray:
    """The inverse of `to_tensor`."""
    tensor = tensor.detach().float()
    unit = tensor[:, 0] if tensor.shape[1] == 1 else (tensor.permute(0, 2, 3, 1) + 1) / 2
    return (255 * unit.clamp(0, 1)).round().to(torch.uint8).contiguous().cpu().numpy()


def imagenet_normalised(images: Tensor) -> Tensor:
    mean = images.new_tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
    std = images.new_tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
    return ((images + 1) / 2 - mean) / std
