"""Trained translators behind one interface."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch

from barehand.config import MODES, Domain
from barehand.device import has_bfloat16, mixed_precision, pick_device
from barehand.nets.compact import FindAndPaint
from barehand.nets.one_pass import CompactTranslator
from barehand.nets.tensors import to_pictures, to_tensor
from barehand.store.files import sha256
from barehand.train.weights import WEIGHTS, load_network

# uint8 crops [N, S, S, 3] and what to remove -> the recovered crops, and the matte [N, S, S] of what changed.
Translator = Callable[[np.ndarray, Domain], tuple[np.ndarray, np.ndarray]]
HINT_LOGIT, HINT_RADIUS = 2.0, 0.03
# Confidences, and the share of the crop that must reach them. Chosen on the training sources' held-out photos.
SURE, SURE_SHARE = 0.9, 3e-4
LIKELY, LIKELY_SHARE = 0.3, 1e-4


def model_folder(model: str | Path) -> Path:
    """`shipped`, or a folder that `finetune` or the `compact` stage wrote."""
    return Path(__file__).with_name("shipped") if model == "shipped" else Path(model)


def compact_network(folder: Path, device: torch.device) -> FindAndPaint:
    return load_network(FindAndPaint, folder, device, CompactTranslator)


class CompactModel:
    """A `Translator`."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.folder, self.device = folder, device
        # Converted once here; autocast would convert them at every call.
        self.network = compact_network(folder, device).to(torch.bfloat16 if has_bfloat16(device) else torch.float32)
        self.size, self.margin = self.network.config["size"], self.network.config["margin"]
        self.sha256 = sha256(folder / WEIGHTS)

    def __call__(
        self, crops: np.ndarray, remove: Domain, markers: Sequence[np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`markers` are [M, 2] places in each crop where one is known to be, unless the hand hides it."""
        hint = None
        if markers and any(map(len, markers)):
            hint = torch.tensor(np.stack([_hint(known, crops.shape[1]) for known in markers]), device=self.device)
        mode = torch.full((len(crops),), MODES.index(remove), device=self.device)
        with torch.inference_mode(), mixed_precision(self.device):
            recovery = self.network(to_tensor(crops, self.device), mode, hint)
        confidence = recovery.matte_logits[:, 0].sigmoid().cpu().numpy()
        mattes = np.stack([_sure_marks(*pair) for pair in zip(to_pictures(recovery.matte), confidence, strict=True)])
        results = crops.copy()
        for painted, matte, result in zip(to_pictures(recovery.image), mattes, results, strict=True):
            cv2.copyTo(painted, matte, result)
        return results, mattes


@cache
def kept_model(model: str | Path, device: str = "auto") -> CompactModel:
    """Loaded once a process."""
    return CompactModel(model_folder(model), pick_device(device))


def _hint(markers: np.ndarray, size: int) -> np.ndarray:
    """Enough to tip a doubtful marker into the matte, and too little to make one of bare skin."""
    hint = np.zeros((size, size), np.float32)
    for marker in markers[np.isfinite(markers).all(axis=1)]:
        cv2.circle(hint, marker.round().astype(int), round(HINT_RADIUS * size), HINT_LOGIT, -1)
    return cv2.GaussianBlur(hint, (9, 9), 0)[None]


def _sure_marks(matte: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Nothing, unless the network is sure of some mark. Markers come in sets, so likely ones then go too."""
    if np.mean(confidence > SURE) < SURE_SHARE:
        return np.zeros_like(matte)
    count, regions = cv2.connectedComponents(np.uint8(matte > 0))
    likely_pixels = np.bincount(regions[confidence > LIKELY], minlength=count)
    return matte * (likely_pixels >= LIKELY_SHARE * matte.size).take(regions)
