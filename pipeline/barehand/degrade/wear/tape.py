"""Tape round the fingers, and strips of it on the hand."""

import cv2

from barehand.degrade.canvas import Canvas, fill
from barehand.degrade.materials import material
from barehand.degrade.wear.bands import band
from barehand.hand.skeleton import FINGERS


def wear(canvas: Canvas) -> None:
    rng = canvas.rng
    shape, breadth = canvas.blank(), rng.uniform(0.35, 1.1)
    for joint in canvas.some(FINGERS[:, :3].ravel()[1:], at_most=8):
        shape |= band(canvas, joint, rng.uniform(0.3, 0.8), breadth)
    for centre in canvas.points_on_hand(int(rng.integers(3))):
        sides = canvas.finger * breadth, canvas.finger * rng.uniform(1, 2.5)
        fill(shape, cv2.boxPoints((tuple(centre), sides, rng.uniform(0, 180))))
    colour = material(canvas, patterned=0.15) * canvas.shading**0.7
    canvas.lay(shape, colour, opacity=min(1, rng.uniform(0.75, 1.5)), lift=0.03 * canvas.finger)
