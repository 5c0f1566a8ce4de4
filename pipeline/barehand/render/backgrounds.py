import cv2
import numpy as np


def background(rng: np.random.Generator, size: int) -> np.ndarray:
    """[S, S, 3] float32 in [0, 1]: uneven walls and out-of-focus clutter, at times just a plain backdrop."""
    base = _muted_colour(rng)
    patches = base + rng.normal(0, 0.08, (3, 3, 1)) + rng.normal(0, 0.02, (3, 3, 3))
    image = cv2.resize(patches.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(0, 14) * (rng.random() < 0.8)):
        box = (rng.uniform(0, size, 2), size * rng.uniform(0.15, 0.9, 2) ** 2, rng.uniform(0, 180))
        colour = _muted_colour(rng).tolist()
        if rng.random() < 0.3:
            cv2.ellipse(image, box, colour, -1)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour)
    return cv2.GaussianBlur(image, (0, 0), size * rng.uniform(0.004, 0.02)).clip(0, 1)


def _muted_colour(rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(0.05, 0.9) + rng.normal(0, 0.09, 3)
