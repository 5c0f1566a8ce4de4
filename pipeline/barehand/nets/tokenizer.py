"""The discrete VAE of Eq 2. Tokens are [N, codebook, H / 16, W / 16]: a distribution over codes at each patch."""

from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from barehand.nets.blocks import SLOPE, Residual, conv

FINAL_TEMPERATURE = 0.5


def code_vectors(codebook: int) -> Tensor:
    """[codebook, bits]: the corners of a cube, as -1 and 1.

    A learned codebook soon leaves most codes unused. Fixed corners are all in use from the first step.
    """
    bits = codebook.bit_length() - 1
    return 2.0 * (torch.arange(codebook)[:, None] >> torch.arange(bits) & 1) - 1


class MapDecoder(nn.Module):
    """F_s: tokens -> a structure map, by transposed convolutions."""

    def __init__(self, codebook: int, width: int) -> None:
        super().__init__()
        widths = [4 * width, 2 * width, width, width // 2]
        self.codes = nn.Buffer(code_vectors(codebook), persistent=False)
        layers: list[nn.Module] = [conv(self.codes.shape[1], widths[0]), Residual(widths[0])]
        for coarse, fine in pairwise(widths):
            layers += [Residual(coarse), nn.ConvTranspose2d(coarse, fine, 4, 2, 1), nn.LeakyReLU(SLOPE)]
        self.layers = nn.Sequential(*layers, nn.ConvTranspose2d(widths[-1], 3, 4, 2, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers((tokens.permute(0, 2, 3, 1) @ self.codes).permute(0, 3, 1, 2)).float()


class Tokenizer(nn.Module):
    def __init__(self, backbone: str, width: int, codebook: int) -> None:
        super().__init__()
        import timm  # slow to import

        self.config = {"backbone": backbone, "width": width, "codebook": codebook}
        resnet: Any = timm.create_model(
            backbone,
            num_classes=0,
            global_pool="",
            output_stride=16,
            channels=(width, 2 * width, 4 * width, 8 * width),
            norm_layer=partial(timm.layers.GroupNorm, num_groups=8),
        )
        self.decoder = MapDecoder(codebook, width)
        self.encoder = nn.Sequential(resnet, nn.Conv2d(resnet.num_features, self.decoder.codes.shape[1], 1))

    def logits(self, structure: Tensor) -> Tensor:
        """Each code's agreement with the encoder's output."""
        return (self.encoder(structure).permute(0, 2, 3, 1) @ self.decoder.codes.T).permute(0, 3, 1, 2).float()

    def forward(self, structure: Tensor) -> Tensor:
        """T_s, without training's Gumbel noise."""
        return (self.logits(structure) / FINAL_TEMPERATURE).softmax(dim=1)
