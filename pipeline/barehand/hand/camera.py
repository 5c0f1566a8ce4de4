"""Pinhole cameras with OpenCV's axes: x right, y down, z forward."""

import numpy as np

DISTANCE_METRES = (0.35, 1.2)  # from a random camera to its hand


def project(points: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
    """[..., 3] metres -> [..., 2] pixels."""
    rays = points @ intrinsics.T
    return rays[..., :2] / rays[..., 2:]


def framing(joints: np.ndarray, size: int, margin: float) -> np.ndarray:
    """Intrinsics that centre the joints' box in a square image `margin` times as wide as the box."""
    return np.vstack([box_to_square(joints[:, :2] / joints[:, 2:], size, margin), [0, 0, 1]])


def box_to_square(points: np.ndarray, size: int, margin: float) -> np.ndarray:
    """The [2, 3] scaling and shift that centres the points' box in a square `margin` times its longer side."""
    low, high = points.min(axis=0), points.max(axis=0)
    scale = size / (margin * (high - low).max())
    x, y = (size - 1) / 2 - scale * (low + high) / 2
    return np.array([[scale, 0, x], [0, scale, y]])


def resized(matrix: np.ndarray, factor: float) -> np.ndarray:
    """Intrinsics, or any [3, 3] map into an image, after that image is enlarged by `factor`."""
    shift = (factor - 1) / 2  # pixel centres, not corners, lie at whole numbers
    return np.array([[factor, 0, shift], [0, factor, shift], [0, 0, 1]]) @ matrix
