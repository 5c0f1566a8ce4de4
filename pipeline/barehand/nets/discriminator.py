import torch
from torch import Tensor, nn

from barehand.config import MODES
from barehand.nets.blocks import conv


class PatchDiscriminator(nn.Module):
    """A PatchGAN: one score for each patch, 1 for real. With a mode, it is told what was to be removed."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.stem = conv(channels, width, kernel=4, stride=2)
        self.mode = nn.Embedding.from_pretrained(torch.zeros(len(MODES), width), freeze=False)
        self.body = nn.Sequential(
            conv(width, 2 * width, kernel=4, stride=2),
            conv(2 * width, 4 * width, kernel=4, stride=2),
            conv(4 * width, 4 * width, kernel=4, stride=2),
            nn.Conv2d(4 * width, 1, 3, padding=1),
        )

    def forward(self, images: Tensor, mode: Tensor | None = None) -> Tensor:
        features = self.stem(images)
        if mode is not None:
            features = features + self.mode(mode)[..., None, None].to(features.dtype)
        return self.body(features).float()
