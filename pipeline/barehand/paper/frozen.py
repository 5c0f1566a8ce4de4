"""Trained networks that later modules look through, without running twice on the same picture."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from barehand.errors import BarehandError
from barehand.store.memo import memoised
from barehand.train.device import imagenet_normalised, to_pictures, to_tensor
from barehand.train.weights import pretrained, weights_digest

PATCH = 16


class Dino(nn.Module):
    """t(X): the frozen ViT's patch tokens, [N, patches, width], row by row. With `blocks`, it stops after so many."""

    def __init__(self, name: str, size: int, blocks: int | None = None) -> None:
        super().__init__()
        self.vit = pretrained(name, img_size=size, num_classes=0)
        if self.vit.patch_embed.patch_size != (PATCH, PATCH):
            raise BarehandError(f"paper.backbone: {name} does not have patches of {PATCH} pixels")
        self.vit.blocks = self.vit.blocks[:blocks]
        self.width: int = self.vit.embed_dim

    def forward(self, image: Tensor) -> Tensor:
        return self.vit.forward_features(imagenet_normalised(image))[:, self.vit.num_prefix_tokens :]


class Frozen(nn.Module):
    """A network of 8-bit images. With a `cache` folder, what it has computed is kept there as float16."""

    def __init__(self, network: nn.Module, cache: Path | None = None) -> None:
        super().__init__()
        self.network = network.eval().requires_grad_(False)
        self.database = cache and cache / f"{type(network).__name__}-{weights_digest(network)[:16]}.sqlite"

    def train(self, mode: bool = True) -> "Frozen":
        return self

    @torch.no_grad()
    def forward(self, images: Tensor, remember: bool = True) -> Tensor:
        if self.database is None or not remember:
            return self.network(images).float()

        def compute(pictures: np.ndarray) -> np.ndarray:
            return self.network(to_tensor(pictures, images.device)).half().cpu().numpy()

        return torch.from_numpy(memoised(self.database, compute, to_pictures(images))).to(images.device).float()
