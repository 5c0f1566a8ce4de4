"""Rings of metal or dark ceramic, some with a stone."""

import numpy as np

from barehand.degrade.canvas import Canvas, ellipse
from barehand.degrade.materials import material, pigment, relief
from barehand.degrade.wear.bands import band

FIRST_BONES = np.array([2, 5, 9, 13, 13, 17])
METALS = np.array(
    [[0.85, 0.68, 0.3], [0.6, 0.45, 0.2], [0.8, 0.8, 0.82], [0.45, 0.45, 0.47], [0.12, 0.12, 0.13], [0.04] * 3]
)


def wear(canvas: Canvas) -> None:
    rng = canvas.rng
    shape, breadth = canvas.blank(), rng.uniform(0.1, 0.5)
    for joint in canvas.some(FIRST_BONES, at_most=4):
        place = rng.uniform(0.35, 0.75)
        ring = band(canvas, joint, place, breadth * rng.uniform(0.8, 1.2))
        if rng.random() < 0.2 and ring.any():
            centre = canvas.joints[joint] + place * (canvas.joints[joint + 1] - canvas.joints[joint])
            ellipse(ring, centre, canvas.finger * rng.uniform(0.3, 0.7, 2))
        shape |= ring
    colour = rng.choice(METALS).astype(np.float32) if rng.random() < 0.8 else pigment(canvas)
    polished = material(canvas, patterned=0.2, colour=colour) * canvas.shading
    lit = relief(canvas, shape, polished, breadth * canvas.finger / 2, gloss=rng.random() ** 2)
    canvas.lay(shape, lit, lift=0.06 * canvas.finger)
