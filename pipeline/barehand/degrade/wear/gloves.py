"""Gloves: plain, patterned and fingerless."""

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, stroke
from barehand.degrade.materials import material, noise
from barehand.degrade.scene import skin_likeness
from barehand.hand.skeleton import FINGERS


def wear(canvas: Canvas) -> None:
    rng, joints, finger = canvas.rng, canvas.joints, canvas.finger
    cuff = canvas.blank()
    stroke(cuff, np.array([joints[0], joints[0] + rng.uniform(0, 0.2) * (joints[0] - joints[9])]), 2.6 * finger)

    # A fitted outline is a few pixels off. Near it, the skin's colour says where the hand really ends.
    slack = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(0.3 * finger) + 1,) * 2)
    near, core = cv2.dilate(canvas.example.hand, slack) | cuff, cv2.erode(canvas.example.hand, slack)
    shape = cv2.medianBlur(np.where(skin_likeness(canvas) > 0.2, near, core), 5)
    shape = cv2.dilate(shape, None, iterations=int(rng.integers(2)))
    if rng.random() < 0.2:
        tips = canvas.blank()
        for chain in FINGERS:
            stroke(tips, joints[chain[2:]], 1.7 * finger)
        shape &= ~tips

    contrast = np.float32(rng.uniform(0.5, 1.4))
    wrinkles = 1 + np.float32(rng.uniform(0, 0.08)) * noise(canvas, finger * rng.uniform(0.2, 0.6))[..., None]
    canvas.lay(
        cv2.GaussianBlur(shape, (3, 3), 0), material(canvas, patterned=0.3) * (canvas.shading**contrast * wrinkles)
    )
