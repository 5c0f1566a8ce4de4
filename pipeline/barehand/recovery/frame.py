"""Recovering the hands of one full-size frame: a layer for each hand's crop, and from it a patch for the frame."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from barehand.config import Domain
from barehand.hand.camera import box_to_square
from barehand.hand.skeleton import MARGIN, box_corners
from barehand.hand.tracks import Located
from barehand.media.patch import Patch
from barehand.media.warp import warp
from barehand.recovery.translators import CompactModel

FAINT = 0.02  # a matte below this replaces nothing
DETAIL_FROM_SCALE = 1.5


class Layer(NamedTuple):
    hand: Located
    move: np.ndarray  # [2, 3] from the frame to the crop
    crop: np.ndarray
    rgba: np.ndarray  # float32: the fill in [0, 255], already multiplied by the matte; then the matte in [0, 1]

    @property
    def changed_share(self) -> float:
        """The replaced area, over the square of the hand's size."""
        return cv2.sumElems(self.rgba)[3] / float(self.hand.box[2] * self.move[0, 0]) ** 2


def whole_image(image: np.ndarray) -> Located:
    """Where the hand is in an image that is already a hand-centred crop."""
    height, width = image.shape[:2]
    return Located(np.array([(width - 1) / 2, (height - 1) / 2, max(width, height) / MARGIN]))


def to_crop(box: np.ndarray, size: int, margin: float = MARGIN) -> np.ndarray:
    return box_to_square(box_corners(box), size, margin)


def recovered_layers(model: CompactModel, image: np.ndarray, hands: Sequence[Located], remove: Domain) -> list[Layer]:
    if not hands:
        return []
    moves = [to_crop(hand.box, model.size, model.margin) for hand in hands]
    crops = np.stack([warp(image, move, model.size) for move in moves])
    markers = [
        np.empty((0, 2)) if hand.markers is None else hand.markers * move[0, 0] + move[:, 2]
        for hand, move in zip(hands, moves, strict=True)
    ]
    outputs, mattes = model(crops, remove, markers if remove == "markers" else None)
    return list(map(Layer, hands, moves, crops, map(_premultiplied, crops, outputs, mattes)))


def patch_for(image: np.ndarray, layer: Layer) -> Patch | None:
    """Take a layer back to the frame. Only what is under the matte is ever resampled."""
    x, y, width, height = cv2.boundingRect(np.uint8(layer.rgba[..., 3] > FAINT))
    scale = 1 / layer.move[0, 0]
    corners = (np.array([[x - 4, y - 4], [x + width + 4, y + height + 4]]) - layer.move[:, 2]) * scale
    (left, top), (right, bottom) = corners.round().astype(int).clip(0, image.shape[1::-1])
    if not width or left == right or top == bottom:
        return None
    from_region = layer.move @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(layer.rgba, from_region, (right - left, bottom - top), flags=flags)
    large = cv2.copyTo(large, np.uint8(large[..., 3] > FAINT))
    region, paint, matte = np.s_[top:bottom, left:right], cv2.cvtColor(large, cv2.COLOR_RGBA2RGB), large[..., 3].copy()
    if scale > DETAIL_FROM_SCALE:
        paint += cv2.merge([matte] * 3) * _borrowed_detail(image[region], matte, scale)
    return Patch(region, matte, paint) if matte.any() else None


def _premultiplied(crop: np.ndarray, output: np.ndarray, matte: np.ndarray) -> np.ndarray:
    kept = cv2.multiply(crop, cv2.merge([~matte] * 3), scale=1 / 255, dtype=cv2.CV_32F)
    return cv2.merge([cv2.subtract(output, kept, dtype=cv2.CV_32F), matte / np.float32(255)])


def _borrowed_detail(image: np.ndarray, matte: np.ndarray, scale: float) -> np.ndarray:
    """Texture finer than the network sees, mirrored into the matte from just outside it."""
    near_matte = cv2.dilate(np.uint8(matte > 0), None, iterations=round(scale))
    is_clean = near_matte == 0
    if not is_clean.any():
        return np.zeros(3, np.float32)
    detail = cv2.subtract(image, cv2.GaussianBlur(image, (0, 0), scale / 2), mask=np.uint8(is_clean), dtype=cv2.CV_32F)
    clean, replaced = np.flatnonzero(is_clean), np.nonzero(matte)
    limit = 3 * np.median(np.abs(detail.reshape(-1, 3)[clean[::7]]))  # pores and grain, not edges
    _, labels = cv2.distanceTransformWithLabels(near_matte, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    nearest = np.unravel_index(clean[labels[replaced] - 1], matte.shape)
    rows, columns = (2 * np.array(nearest) - replaced) % np.reshape(matte.shape, (2, 1))
    detail[replaced] = detail[rows, columns].clip(-limit, limit)
    return detail
