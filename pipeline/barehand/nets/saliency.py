"""Where the hand is: for each pixel (App B), and for each patch (§3.1)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from barehand.nets.blocks import Residual, conv, doubled


class SaliencyNet(nn.Module):
    """M(X): a header of two parallel convolutions, then five residual blocks down and five up, with skips."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.config = {"width": width}
        widths = [width * factor for factor in (1, 1, 2, 4, 6, 8)]
        self.header = nn.ModuleList(conv(3, width // 2, kernel) for kernel in (3, 5))
        self.encoder = nn.ModuleList(
            nn.Sequential(conv(fine, coarse, stride=2), Residual(coarse)) for fine, coarse in pairwise(widths)
        )
        self.decoder = nn.ModuleList(
            nn.Sequential(conv(coarse * (1 if level == 0 else 2), fine, kernel=1), Residual(fine))
            for level, (coarse, fine) in enumerate(pairwise(widths[::-1]))
        )
        self.head = nn.Conv2d(2 * width, 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        """Logits [N, 1, H, W], for a photo or a structure map."""
        skips = [torch.cat([branch(image) for branch in self.header], dim=1)]
        for block in self.encoder:
            skips.append(block(skips[-1]))
        features = skips.pop()
        for block in self.decoder:
            features = torch.cat([doubled(block(features)), skips.pop()], dim=1)
        return self.head(features).float()


class PatchSaliency(nn.Module):
    """m(X): a four-layer MLP on each of DINO's patch tokens."""

    def __init__(self, token_width: int, width: int) -> None:
        super().__init__()
        self.config = {"token_width": token_width, "width": width}
        hidden = [nn.Sequential(nn.Linear(inputs, width), nn.GELU()) for inputs in (token_width, width, width)]
        self.layers = nn.Sequential(*hidden, nn.Linear(width, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        """[N, patches, token_width] -> logits [N, patches]."""
        return self.layers(tokens)[..., 0].float()
