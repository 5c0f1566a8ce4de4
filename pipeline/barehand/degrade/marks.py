"""The shapes of App C's four degradations. Each draws on a blank mask."""

import cv2
import numpy as np

from barehand.degrade.example import Example
from barehand.hand.skeleton import labelled, labelled_bones


def spots(canvas: np.ndarray, example: Example, rng: np.random.Generator) -> None:
    """Ellipses at some of the joints."""
    joints = _points_on_hand(example, 12, rng) if example.keypoints is None else labelled(example.keypoints)
    width = len(canvas) * rng.uniform(0.02, 0.07)
    for joint in _some(joints, rng):
        box = (joint + rng.normal(0, width / 3, 2), width * rng.uniform(0.8, 1.25, 2), rng.uniform(0, 180))
        cv2.ellipse(canvas, box, 255, -1, cv2.LINE_AA)


def lines(canvas: np.ndarray, example: Example, rng: np.random.Generator) -> None:
    """Strokes along some of the bones, or across them as bands."""
    if example.keypoints is None:
        bones = _points_on_hand(example, 8, rng).reshape(-1, 2, 2)
    else:
        bones = labelled_bones(example.keypoints)
    width = max(1, round(len(canvas) * rng.uniform(0.006, 0.035)))
    strokes = _some(bones, rng)
    if rng.random() < 0.4:
        along = strokes[:, 1] - strokes[:, 0]
        across = along[:, ::-1] * [1, -1] / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-6)
        strokes = (strokes.mean(axis=1)[:, None] + 0.04 * len(canvas) * np.stack([across, -across], axis=1))[:5]
    cv2.polylines(canvas, list(strokes.round().astype(np.int32)), False, 255, width, cv2.LINE_AA)


def regions(canvas: np.ndarray, example: Example, rng: np.random.Generator, reach: float = 0.08) -> None:
    """Random polygons, about `reach` of the crop in radius."""
    for centre in _points_on_hand(example, int(rng.integers(1, 4)), rng):
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 9)))
        radii = len(canvas) * reach * rng.uniform(0.5, 1.5) * rng.uniform(0.6, 1.2, len(angles))
        corners = centre + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        cv2.fillPoly(canvas, [corners.round().astype(np.int32)], 255, cv2.LINE_AA)


def whole(canvas: np.ndarray, example: Example, rng: np.random.Generator) -> None:
    """The entire hand, as a glove covers it."""
    canvas[:] = cv2.GaussianBlur(example.hand, (3, 3), 0)


def _some(items: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(items)[: rng.integers(1, len(items) + 2)]


def _points_on_hand(example: Example, count: int, rng: np.random.Generator) -> np.ndarray:
    pixels = cv2.findNonZero(example.hand)
    return np.empty((0, 2)) if pixels is None else rng.choice(pixels.reshape(-1, 2), count).astype(float)
