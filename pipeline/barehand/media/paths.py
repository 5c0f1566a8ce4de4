from collections.abc import Sequence

import numpy as np


def smooth_path(points: Sequence[np.ndarray], steps: int = 24) -> np.ndarray:
    """A wire's course near 2D or 3D points, from the first to the last: the corners are cut until it is smooth."""
    path = np.array(points)
    while len(path) < steps:
        cuts = np.stack([0.75 * path[:-1] + 0.25 * path[1:], 0.25 * path[:-1] + 0.75 * path[1:]], axis=1)
        path = np.vstack([path[:1], *cuts, path[-1:]])
    return path
