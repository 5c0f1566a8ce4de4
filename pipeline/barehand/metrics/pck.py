"""The percentage of correct keypoints."""

import numpy as np

from barehand.hand.skeleton import hand_size, labelled


def pck(points: np.ndarray, keypoints: np.ndarray, threshold: float) -> float:
    """The share of the labelled keypoints that [21, 2] points come within `threshold` hand sizes of. NaN misses."""
    misses = np.linalg.norm(points[keypoints[:, 2] > 0] - labelled(keypoints), axis=1)
    return float(np.mean(misses <= threshold * hand_size(keypoints)))
