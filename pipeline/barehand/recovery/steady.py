"""Keeping a video's replaced pixels from flickering."""

from collections.abc import Sequence

import cv2
import numpy as np

MEMORY = 0.7
MISMATCH_LEVELS = 14  # where the frames differ by about this much after alignment, the past is not trusted


class Steadier:
    """Blends each track's layer with its previous one, carried along by optical flow."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._previous: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def blend(self, tracks: Sequence[int], crops: np.ndarray, layers: Sequence[np.ndarray]) -> list[np.ndarray]:
        current = {}
        for track, crop, layer in zip(tracks, crops, layers, strict=True):
            grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)
            current[track] = (
                grey,
                self._blended(grey, layer, *self._previous[track]) if track in self._previous else layer,
            )
        self._previous = current
        return [layer for _, layer in current.values()]

    def _blended(self, grey: np.ndarray, layer: np.ndarray, old_grey: np.ndarray, old_layer: np.ndarray) -> np.ndarray:
        if not layer.any() and not old_layer.any():
            return layer
        origins = self._flow.calc(grey, old_grey, None) + np.indices(grey.shape, np.float32)[::-1].transpose(1, 2, 0)
        old_grey, old_layer = (cv2.remap(old, origins, None, cv2.INTER_LINEAR) for old in (old_grey, old_layer))
        mismatch = cv2.GaussianBlur(cv2.absdiff(grey, old_grey).astype(np.float32), (0, 0), 3)
        trust = MEMORY * np.exp(-np.square(mismatch / MISMATCH_LEVELS))
        return layer + trust[..., None] * (old_layer - layer)
