import cv2
import numpy as np


def warp(picture: np.ndarray, affine: np.ndarray, size: int, labels: bool = False, extend: bool = False) -> np.ndarray:
    """Move a picture by a [2, 3] similarity into a square, without aliasing.

    `labels` are never blended. Beyond the picture lies black, or with `extend` its nearest edge.
    """
    scale = np.sqrt(abs(np.linalg.det(affine[:, :2])))
    if not labels and scale < 0.75:  # warpAffine would skip pixels: average them first
        height, width = picture.shape[:2]
        shrunk = np.maximum(1, np.round(np.array([width, height]) * scale)).astype(int)
        picture = cv2.resize(picture, shrunk, interpolation=cv2.INTER_AREA)
        x, y = np.array([width, height]) / shrunk
        affine = affine @ np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return cv2.warpAffine(
        picture,
        affine,
        (size, size),
        flags=cv2.INTER_NEAREST if labels else cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT,
    )
