"""A held object: in front of the palm, and behind some of the fingers."""

import cv2
import numpy as np

from barehand.degrade.canvas import PALM_PART, Canvas, ellipse, fill
from barehand.degrade.materials import material, relief


def wear(canvas: Canvas) -> None:
    rng, finger, parts = canvas.rng, canvas.finger, canvas.example.parts
    centre = canvas.joints[[4, 8, 9, 12]].mean(axis=0) + rng.normal(0, 0.7 * finger, 2)
    sides, degrees = finger * np.array([rng.uniform(1.3, 4), rng.uniform(2.5, 8)]), rng.uniform(0, 180)
    shape = canvas.blank()
    if rng.random() < 0.4:
        ellipse(shape, centre, sides, degrees)
    else:
        fill(shape, cv2.boxPoints((tuple(centre), tuple(sides), degrees)))
    lit = relief(
        canvas, shape, material(canvas, patterned=0.7), sides.min() * rng.uniform(0.05, 0.5), rng.uniform(0, 0.5)
    )
    fingers_in_front = np.isin((parts + 1) // 3, 1 + np.flatnonzero(rng.random(5) < 0.4)) & (parts > PALM_PART)
    canvas.lay(np.where(fingers_in_front, 0, shape), lit, lift=0.2 * finger)
