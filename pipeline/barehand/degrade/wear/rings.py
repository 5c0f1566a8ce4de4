"""Rings of metal or dark ceramic, some with a stone."""

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, ellipse
from barehand.degrade.materials import material, noise, pigment, relief
from barehand.degrade.wear.bands import band

FIRST_BONES = np.array([2, 5, 9, 13, 13, 17])
METALS = np.array([[0.85, 0.68, 0.35], [0.6, 0.45, 0.25], [0.8, 0.8, 0.82], [0.45, 0.45, 0.47], [0.12] * 3, [0.04] * 3])


def wear(canvas: Canvas) -> None:
    rng = canvas.rng
    shape, breadth = canvas.blank(), 0.09 + 0.5 * rng.random() ** 1.5
    for joint in canvas.some(FIRST_BONES, at_most=4):
        place = rng.uniform(0.35, 0.75)
        ring = band(canvas, joint, place, breadth * rng.uniform(0.8, 1.2))
        if rng.random() < 0.15:  # stacked
            ring |= band(canvas, joint, place + 0.12, 0.6 * breadth)
        if rng.random() < 0.2 and ring.any():
            centre = canvas.joints[joint] + place * (canvas.joints[joint + 1] - canvas.joints[joint])
            ellipse(ring, centre, canvas.finger * rng.uniform(0.3, 0.7, 2))
        shape |= ring
    exposure = np.clip(canvas.skin.max() / 0.75, 0.3, 1.1)
    colour = (exposure * rng.choice(METALS)).astype(np.float32) if rng.random() < 0.85 else pigment(canvas)
    surface = material(canvas, patterned=0.2, colour=colour)
    if rng.random() < 0.6:  # polished: it mirrors the skin and the room in patches, and its edges are dark
        surface += (canvas.skin - surface) * np.float32(rng.uniform(0, 0.7) * (colour.max() > 0.3))
        surface *= np.exp(np.float32(0.45) * noise(canvas, canvas.finger * rng.uniform(0.15, 0.4)))[..., None]
        canvas.lay(cv2.dilate(shape, None), 0.4 * canvas.skin, opacity=rng.uniform(0.2, 0.8))
    lit = relief(canvas, shape, surface * canvas.shading, breadth * canvas.finger / 2, gloss=rng.random() ** 2)
    canvas.lay(shape, lit, lift=0.06 * canvas.finger)
