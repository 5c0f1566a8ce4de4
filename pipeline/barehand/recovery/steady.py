"""Keeping a video's replaced pixels from flickering."""

from collections.abc import Sequence

import cv2
import numpy as np

from barehand.recovery.frame import Layer

MEMORY = 0.7
MISMATCH_LEVELS = 14  # where the frames differ by about this much after alignment, the past is not trusted


class Steadier:
    """Blends each track's layer with its previous one, carried along by optical flow."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._previous: dict[int, Layer] = {}

    def blend(self, layers: Sequence[Layer]) -> list[Layer]:
        self._previous = {
            layer.hand.track: self._blended(layer, self._previous.get(layer.hand.track)) for layer in layers
        }
        return list(self._previous.values())

    def _blended(self, new: Layer, old: Layer | None) -> Layer:
        if old is None or not (new.changed_share or old.changed_share):
            return new
        grey, old_grey = (cv2.cvtColor(layer.crop, cv2.COLOR_RGB2GRAY) for layer in (new, old))
        flow, flags = self._flow.calc(grey, old_grey, None), cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
        old_grey, old_rgba = (cv2.remap(picture, flow, None, flags) for picture in (old_grey, old.rgba))
        mismatch = cv2.GaussianBlur(cv2.absdiff(grey, old_grey).astype(np.float32), (0, 0), 3)
        trust = MEMORY * np.exp(-np.square(mismatch / MISMATCH_LEVELS))
        return new._replace(rgba=new.rgba + cv2.merge([trust] * 4) * (old_rgba - new.rgba))
