"""A small top-down pose estimator, with which recovered images are put to use."""

from typing import Any

import torch
from torch import Tensor, nn

from barehand.hand.skeleton import JOINTS
from barehand.nets.blocks import Residual, conv, doubled
from barehand.nets.tensors import imagenet_normalised

STRIDE = 8
WIDTH = 96
STAGES: dict[str, Any] = {"features_only": True, "out_indices": (2, 3)}  # of a timm network: strides 8 and 16


class PoseNet(nn.Module):
    def __init__(self, backbone: str, size: int) -> None:
        super().__init__()
        import timm  # slow to import

        self.config = {"backbone": backbone, "size": size}
        self.size = size
        stages: Any = timm.create_model(backbone, **STAGES)
        fine, coarse = stages.feature_info.channels()
        self.backbone: nn.Module = stages
        self.fine = conv(fine, WIDTH, kernel=1)
        self.coarse = nn.Sequential(conv(coarse, WIDTH, kernel=1), Residual(WIDTH), Residual(WIDTH))
        self.head = nn.Sequential(conv(WIDTH, WIDTH), nn.Conv2d(WIDTH, JOINTS, 1))

    def forward(self, image: Tensor) -> Tensor:
        """For each joint, the logits of its being in each cell: [N, 21, cells], row by row."""
        fine, coarse = self.backbone(imagenet_normalised(image))
        return self.head(self.fine(fine) + doubled(self.coarse(coarse))).float().flatten(2)

    def cells(self, device: torch.device) -> Tensor:
        """[cells, 2]: the x and y of each cell's centre, in pixels."""
        centres = torch.arange(self.size // STRIDE, device=device) * STRIDE + (STRIDE - 1) / 2
        return torch.cartesian_prod(centres, centres).flip(1)

    def points(self, logits: Tensor) -> Tensor:
        """[N, 21, 2]: each joint's expected place."""
        return (logits.softmax(dim=2)[..., None] * self.cells(logits.device)).sum(dim=2)
