"""Layers that several networks share."""

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from barehand.config import MODES

SLOPE = 0.2


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2)
    nn.init.kaiming_normal_(layer.weight, SLOPE)
    return nn.Sequential(layer, nn.LeakyReLU(SLOPE, inplace=True))


class Residual(nn.Module):
    """Starts as the identity, which lets deep stacks train without normalisation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        last = nn.Conv2d(width, width, 3, padding=1)
        nn.init.zeros_(last.weight)
        self.branch = nn.Sequential(conv(width, width), last)

    def forward(self, features: Tensor) -> Tensor:
        return self.branch(features).add_(features)


def doubled(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2)


def joined(*features: Tensor) -> Tensor:
    return torch.cat([part.to(features[-1].dtype, memory_format=torch.channels_last) for part in features], dim=1)


def silent(layer: nn.Conv2d) -> nn.Conv2d:
    """It adds nothing until it is trained, so weights that were saved without it give what they gave."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def add_normalisation(network: nn.Module) -> None:
    """After each convolution that an activation follows."""
    for block in list(network.modules()):
        match list(block.children()):
            case [nn.Conv2d(out_channels=width), nn.LeakyReLU()] if isinstance(block, nn.Sequential):
                block.insert(1, nn.BatchNorm2d(width, momentum=0.03))


def fold_normalisation(network: nn.Module) -> None:
    for block in list(network.eval().modules()):
        match list(block.children()):
            case [nn.Conv2d() as conv, nn.BatchNorm2d() as norm, _] if isinstance(block, nn.Sequential):
                block[0] = fuse_conv_bn_eval(conv, norm)
                del block[1]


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
