"""Batch normalisation for as long as a network trains. Folded away afterwards, it costs inference nothing.

Trained from scratch without it, the compact translator's deep layers drift below zero, where they are linear.
"""

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval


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
