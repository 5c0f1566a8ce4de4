"""Trained translators behind one interface."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch

from barehand.config import MODES, Domain
from barehand.device import mixed_precision
from barehand.nets.compact import CompactTranslator
from barehand.nets.tensors import to_pictures, to_tensor
from barehand.store.files import sha256
from barehand.train.weights import WEIGHTS, load_network

# uint8 crops [N, S, S, 3] and what to remove -> the recovered crops, and the matte [N, S, S] of what changed.
Translator = Callable[[np.ndarray, Domain], tuple[np.ndarray, np.ndarray]]
SURE = 0.8
SURE_SHARE = 1e-4  # of the crop: 7 pixels at 256


def model_folder(model: str | Path) -> Path:
    """`shipped`, or a folder that `finetune` or the `compact` stage wrote."""
    return Path(__file__).with_name("shipped") if model == "shipped" else Path(model)


class CompactModel:
    """A `Translator`."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.network = load_network(CompactTranslator, folder, device)
        self.device = device
        self.size = self.network.config["size"]
        self.sha256 = sha256(folder / WEIGHTS)

    def __call__(self, crops: np.ndarray, remove: Domain) -> tuple[np.ndarray, np.ndarray]:
        mode = torch.full((len(crops),), MODES.index(remove), device=self.device)
        with torch.inference_mode(), mixed_precision(self.device):
            recovery = self.network(to_tensor(crops, self.device), mode)
        confidence = recovery.matte_logits[:, 0].sigmoid().cpu().numpy()
        mattes = np.stack([_sure_marks(*pair) for pair in zip(to_pictures(recovery.matte), confidence, strict=True)])
        return np.where(mattes[..., None] > 0, to_pictures(recovery.image), crops), mattes


def _sure_marks(matte: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Keep a region of the matte, faint rim and all, only if the network is sure of some of it."""
    count, regions = cv2.connectedComponents(np.uint8(matte > 0))
    sure_pixels = np.bincount(regions[confidence > SURE], minlength=count)
    return matte * (sure_pixels >= SURE_SHARE * matte.size)[regions]
