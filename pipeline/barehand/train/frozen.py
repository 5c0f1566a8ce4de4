"""Trained networks that later modules look through, without running twice on the same picture."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from barehand.nets.sketcher import Sketcher
from barehand.nets.tensors import to_pictures, to_tensor
from barehand.pretrained import weights_digest
from barehand.store.memo import memoised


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


class Eye(nn.Module):
    """What the sketcher sees of an image: t(X) and m(X)."""

    def __init__(self, dino: Frozen, patch_saliency: nn.Module) -> None:
        super().__init__()
        self.dino = dino
        self.patch_saliency = patch_saliency

    def forward(self, images: Tensor, remember: bool = True) -> tuple[Tensor, Tensor]:
        tokens = self.dino(images, remember)
        return tokens, self.patch_saliency(tokens).sigmoid()


class Sketch(nn.Module):
    """The whole of §3.1 at inference: an image -> S(X) and M[S(X)], as four channels."""

    def __init__(self, eye: Eye, sketcher: Sketcher, saliency: nn.Module) -> None:
        super().__init__()
        self.eye = eye
        self.sketcher = sketcher
        self.saliency = saliency

    def forward(self, images: Tensor) -> Tensor:
        structure = self.sketcher(*self.eye(images, remember=False)).clamp(-1, 1)
        return torch.cat([structure, self.saliency(structure).sigmoid()], dim=1)
