"""Finding users' photos, and the lossless PNGs that tables hold."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted

# HEIC is listed so that such files are refused by name instead of being passed over.
IMAGE_SUFFIXES = {".bmp", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


def find_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Files under `folder` in natural order (2 before 10), without hidden files and archive debris."""
    return natsorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )


def encode_png(pixels: np.ndarray) -> bytes:
    return cv2.imencode(".png", _swap_red_and_blue(pixels))[1].tobytes()


def decode_png(png: bytes) -> np.ndarray:
    return _swap_red_and_blue(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED))


def to_bytes(pixels: np.ndarray) -> np.ndarray:
    """Floats in [0, 1] -> uint8."""
    return (np.clip(pixels, 0, 1) * 255 + 0.5).astype(np.uint8)


def _swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
