"""Layers that several networks share. None keeps running statistics, so batches never affect each other."""

from torch import Tensor, nn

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
