"""Recovering the hands of one full-size frame."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from barehand.config import Domain
from barehand.hand.camera import box_to_square
from barehand.hand.tracks import Located
from barehand.media.patch import Patch
from barehand.media.warp import warp
from barehand.recovery.steady import Steadier
from barehand.recovery.translators import CompactModel

MARGIN = 1.5
FAINT = 0.02  # a matte below this replaces nothing
DETAIL_FROM_SCALE = 1.5


class Recovered(NamedTuple):
    patch: Patch | None
    changed: float  # the replaced area, over the square of the hand's size


def whole_image(image: np.ndarray) -> Located:
    """Where the hand is in an image that is already a hand-centred crop."""
    height, width = image.shape[:2]
    return Located(np.array([(width - 1) / 2, (height - 1) / 2, max(width, height) / MARGIN]))


def to_crop(hand: Located, size: int, margin: float = MARGIN) -> np.ndarray:
    return box_to_square(hand.box[:2] + hand.box[2] * np.array([[-0.5], [0.5]]), size, margin)


def recover_hands(
    model: CompactModel, image: np.ndarray, hands: Sequence[Located], remove: Domain, steadier: Steadier | None = None
) -> list[Recovered]:
    if not hands:
        return []
    moves = [to_crop(hand, model.size, model.margin) for hand in hands]
    crops = np.stack([warp(image, move, model.size) for move in moves])
    markers = [
        np.empty((0, 2)) if h.markers is None else h.markers * m[0, 0] + m[:, 2]
        for h, m in zip(hands, moves, strict=True)
    ]
    outputs, mattes = model(crops, remove, markers if remove == "markers" else None)
    mattes = mattes[..., None] / np.float32(255)
    layers = list(np.concatenate([outputs - crops * (1 - mattes), mattes], axis=3))  # premultiplied RGBA
    if steadier:
        layers = steadier.blend([hand.track for hand in hands], crops, layers)
    return [
        Recovered(_patch(image, layer, move), float(layer[..., 3].mean() * model.margin**2))
        for layer, move in zip(layers, moves, strict=True)
    ]


def _patch(image: np.ndarray, layer: np.ndarray, move: np.ndarray) -> Patch | None:
    """Take a crop's layer back to the frame. Only what is under the matte is ever resampled."""
    x, y, width, height = cv2.boundingRect(np.uint8(layer[..., 3] > FAINT))
    scale = 1 / move[0, 0]
    corners = (np.array([[x - 4, y - 4], [x + width + 4, y + height + 4]]) - move[:, 2]) * scale
    (left, top), (right, bottom) = corners.round().astype(int).clip(0, image.shape[1::-1])
    if not width or left == right or top == bottom:
        return None
    from_region = move @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    large = cv2.warpAffine(
        layer, from_region, (right - left, bottom - top), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    large = cv2.copyTo(large, np.uint8(large[..., 3] > FAINT))
    region, paint, matte = (slice(top, bottom), slice(left, right)), large[..., :3], large[..., 3]
    if scale > DETAIL_FROM_SCALE:
        paint = paint + cv2.merge([matte] * 3) * _borrowed_detail(image[region], matte, scale)
    return Patch(region, matte, paint) if matte.any() else None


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
