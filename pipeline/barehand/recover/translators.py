"""Trained translators behind one interface."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from barehand.config import MODES, Domain
from barehand.device import mixed_precision
from barehand.nets.compact import CompactTranslator
from barehand.nets.tensors import to_pictures, to_tensor
from barehand.train.weights import load_network

# uint8 crops [N, S, S, 3] and what to remove -> the recovered crops, and the matte [N, S, S] of what changed.
Translator = Callable[[np.ndarray, Domain], tuple[np.ndarray, np.ndarray]]


def compact_translator(folder: Path, device: torch.device) -> Translator:
    network = load_network(CompactTranslator, folder, device)

    def translate(crops: np.ndarray, remove: Domain) -> tuple[np.ndarray, np.ndarray]:
        mode = torch.full((len(crops),), MODES.index(remove), device=device)
        with torch.inference_mode(), mixed_precision(device):
            recovery = network(to_tensor(crops, device), mode)
        return to_pictures(recovery.image), to_pictures(recovery.matte)

    return translate
