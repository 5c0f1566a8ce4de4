"""The discrete VAE of Eq 2. Tokens are [N, codebook, H / 16, W / 16]: a distribution over codes at each patch."""

from functools import partial
from itertools import pairwise

from torch import Tensor, nn

from barehand.nets.blocks import SLOPE, Residual

FINAL_TEMPERATURE = 0.5


class MapDecoder(nn.Module):
    """F_s: tokens -> a structure map, by transposed convolutions."""

    def __init__(self, codebook: int, width: int) -> None:
        super().__init__()
        widths = [4 * width, 2 * width, width, width // 2]
        codes = nn.Conv2d(codebook, widths[0], 1, bias=False)
        nn.init.normal_(codes.weight)  # an embedding: its input sums to 1
        layers: list[nn.Module] = [codes, Residual(widths[0])]
        for coarse, fine in pairwise(widths):
            layers += [Residual(coarse), nn.ConvTranspose2d(coarse, fine, 4, 2, 1), nn.LeakyReLU(SLOPE)]
        self.layers = nn.Sequential(*layers, nn.ConvTranspose2d(widths[-1], 3, 4, 2, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers(tokens).float()


class Tokenizer(nn.Module):
    def __init__(self, backbone: str, width: int, codebook: int) -> None:
        super().__init__()
        import timm  # slow to import

        self.config = {"backbone": backbone, "width": width, "codebook": codebook}
        resnet = timm.create_model(
            backbone,
            num_classes=0,
            global_pool="",
            output_stride=16,
            channels=(width, 2 * width, 4 * width, 8 * width),
            norm_layer=partial(timm.layers.GroupNorm, num_groups=8),
        )
        self.encoder = nn.Sequential(resnet, nn.Conv2d(resnet.num_features, codebook, 1))
        self.decoder = MapDecoder(codebook, width)

    def logits(self, structure: Tensor) -> Tensor:
        return self.encoder(structure).float()

    def forward(self, structure: Tensor) -> Tensor:
        """T_s, without training's Gumbel noise."""
        return (self.logits(structure) / FINAL_TEMPERATURE).softmax(dim=1)
