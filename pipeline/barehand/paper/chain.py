"""The paper's trained modules for one structure domain, loaded as they are needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from barehand.config import Domain
from barehand.paper.frozen import Dino, Frozen
from barehand.paper.saliency import PatchSaliency, SaliencyNet
from barehand.paper.sketcher import Eye, Sketch, Sketcher
from barehand.paper.tokenizer import Tokenizer
from barehand.paper.translator import WrappingTranslator
from barehand.paper.unet import UNet
from barehand.sources.translation import Translator
from barehand.train.device import mixed_precision, to_pictures, to_tensor
from barehand.train.weights import load_network


@dataclass(frozen=True)
class Chain:
    folder: Path  # holds a folder for each module, named after its stage
    backbone: str
    size: int
    device: torch.device
    cache: Path | None = None

    @cached_property
    def patch_saliency(self) -> PatchSaliency:
        return load_network(PatchSaliency, self.folder / "patch_saliency", self.device)

    @cached_property
    def saliency(self) -> SaliencyNet:
        return load_network(SaliencyNet, self.folder / "saliency", self.device)

    @cached_property
    def eye(self) -> Eye:
        dino = Dino(self.backbone, self.size, self.patch_saliency.config["blocks"]).to(self.device)
        return Eye(Frozen(dino, self.cache), self.patch_saliency)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return load_network(Tokenizer, self.folder / "tokenizer", self.device)

    @cached_property
    def sketch(self) -> Sketch:
        return self.sketch_with(load_network(Sketcher, self.folder / "sketcher_finetune", self.device))

    def sketch_with(self, sketcher: Sketcher) -> Sketch:
        return Sketch(self.eye, sketcher, self.saliency)


def paper_translator(folder: Path, chain: Chain) -> Translator:
    network, sketch = load_network(WrappingTranslator, folder, chain.device, UNet), chain.sketch
    return redrawing(lambda images: network(images, sketch(images)[:, :3]), chain.device)


def redrawing(levels_of: Callable[[Tensor], list[Tensor]], device: torch.device) -> Translator:
    """A translator that has no matte and is not told what to remove."""

    def translate(crops: np.ndarray, remove: Domain) -> tuple[np.ndarray, np.ndarray]:
        with torch.inference_mode(), mixed_precision(device):
            recovered = levels_of(to_tensor(crops, device))[-1]
        return to_pictures(recovered), np.full(crops.shape[:3], 255, np.uint8)

    return translate
