"""Gloves: plain, patterned and fingerless, of cloth or rubber."""

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, stroke
from barehand.degrade.materials import material, noise, relief
from barehand.degrade.scene import skin_likeness
from barehand.hand.skeleton import FINGERS


def wear(canvas: Canvas) -> None:
    shape = _outline(canvas)
    colour = material(canvas, patterned=0.25) * _folds(canvas)[..., None]
    if canvas.rng.random() < 0.4:
        colour = relief(canvas, shape, colour, canvas.finger / 2, gloss=0.4 * canvas.rng.random() ** 2, glow=0.6)
    canvas.lay(cv2.GaussianBlur(shape, (3, 3), 0), colour)


def _outline(canvas: Canvas) -> np.ndarray:
    rng, joints, finger, hand = canvas.rng, canvas.joints, canvas.finger, canvas.example.hand
    # A fitted outline is a few pixels off. Near it, the skin's colour says where the hand really ends.
    near = cv2.dilate(hand, None, iterations=round(0.1 * finger))
    stroke(near, np.array([joints[0], joints[0] + rng.uniform(0, 0.4) * (joints[0] - joints[9])]), 3 * finger)
    shape = cv2.medianBlur(hand | near & cv2.compare(skin_likeness(canvas), 0.4, cv2.CMP_GT), 5)
    shape = cv2.dilate(shape, None, iterations=int(rng.integers(1 + round(finger / 12))))
    if rng.random() < 0.2:
        tips = canvas.blank()
        for chain in FINGERS:
            stroke(tips, joints[chain[2:]], 1.7 * finger)
        shape &= ~tips
    return shape


def _folds(canvas: Canvas) -> np.ndarray:
    """[S, S] about 1: the hand's light and shade without nails and creases, and the cloth's own wrinkles."""
    rng, hand = canvas.rng, canvas.example.hand
    grey = cv2.medianBlur(cv2.cvtColor(canvas.example.bare, cv2.COLOR_RGB2GRAY), 5)
    # Blurred within the hand only, or the background would shine through at the rim.
    weight, sigma = (hand + np.float32(1)) / 256, canvas.finger * rng.uniform(0.03, 0.16)
    smooth = cv2.GaussianBlur(grey * weight, (0, 0), sigma) / cv2.GaussianBlur(weight, (0, 0), sigma)
    shade = ((smooth + 8) / np.float32(cv2.mean(grey, hand)[0] + 8)).clip(0, 1.5) ** np.float32(rng.uniform(0.3, 1.4))
    return shade * (1 + np.float32(rng.uniform(0, 0.08)) * noise(canvas, canvas.finger * rng.uniform(0.2, 0.8)))
