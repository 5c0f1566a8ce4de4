"""The outline of anything that goes round a finger."""

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, fill

ACROSS = np.linspace(-1, 1, 9)[:, None]


def band(canvas: Canvas, joint: int, place: float, breadth: float) -> np.ndarray:
    """Round the bone that starts at `joint`, `place` of the way along it and `breadth` finger widths broad."""
    start, end = canvas.joints[joint : joint + 2]
    along = (end - start + canvas.rng.normal(0, 0.1 * canvas.finger, 2)) / (np.linalg.norm(end - start) + 1)
    along *= canvas.finger / np.linalg.norm(along)
    across = along[::-1] * [1, -1] * canvas.rng.uniform(0.42, 0.68)
    # Seen at a slant, a band bows.
    middle = start + place * (end - start) + ACROSS * across + (ACROSS**2 - 0.5) * along * canvas.rng.normal(0, 0.12)
    shape = canvas.blank()
    fill(shape, np.vstack([middle - along * breadth / 2, middle[::-1] + along * breadth / 2]))
    if canvas.rng.random() < 0.7:  # snug: it ends where the finger does
        shape &= cv2.dilate(canvas.example.hand, None, iterations=1 + round(canvas.finger / 30))
    return shape & ~canvas.in_front_of_bone(joint)
