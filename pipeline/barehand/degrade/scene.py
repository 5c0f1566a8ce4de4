"""Changes to a bare photo that a translator must leave alone: other skin, and things that are no markers."""

from dataclasses import replace

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, ellipse, stroke
from barehand.degrade.example import Example
from barehand.degrade.materials import material
from barehand.degrade.wear import balls, objects, stickers

DARK_SKIN = np.array([0.3, 0.2, 0.16], np.float32)


def skin_likeness(canvas: Canvas) -> np.ndarray:
    """[S, S] in [0, 1]: how well each pixel's colour fits the spread of colours on the hand."""
    image = canvas.example.bare
    core = cv2.erode(canvas.example.hand, None, iterations=round(canvas.finger / 5))[::3, ::3] > 0
    if core.sum() < 10:
        return np.zeros(image.shape[:2], np.float32)
    colours = image[::3, ::3][core]
    whiten = np.linalg.inv(np.linalg.cholesky(np.cov(colours.T) + 6 * np.eye(3)))
    white = cv2.transform(image.astype(np.float32), np.column_stack([whiten, -whiten @ colours.mean(axis=0)]))
    return 1 / (1 + cv2.pow(cv2.transform(white * white, np.full((1, 3), 0.1)), 3))


def darker_skin(example: Example, rng: np.random.Generator) -> Example:
    """Open photo sets hold little dark skin. This darkens the hand and all that has its colour, such as the arm."""
    canvas = Canvas(example, rng)
    skin = np.maximum(skin_likeness(canvas), example.hand / np.float32(255))
    skin = cv2.GaussianBlur(skin, (5, 5), 0)
    gains = np.minimum(1, DARK_SKIN / (canvas.skin + 0.01)) ** rng.uniform(0.4, 1)
    image = cv2.blendLinear(cv2.transform(example.bare, np.diag(gains)), example.bare, skin, 1 - skin)
    return replace(example, image=image, bare=image)


def decoys(example: Example, rng: np.random.Generator, may_hold: bool) -> Example:
    """Moles, a sleeve, marker-like things in the background and, if it is to stay, a held object."""
    canvas = Canvas(example, rng)
    finger, (wrist, knuckle) = canvas.finger, canvas.joints[[0, 9]]
    if rng.random() < 0.3:
        moles = canvas.blank()
        for centre in canvas.points_on_hand(int(rng.integers(1, 4))):
            ellipse(moles, centre, finger * rng.uniform(0.05, 0.14, 2))
        canvas.lay(cv2.GaussianBlur(moles, (3, 3), 0), canvas.skin * [0.55, 0.42, 0.36], rng.uniform(0.4, 0.9))
    if rng.random() < 0.2:
        sleeve = canvas.blank()
        stroke(sleeve, wrist + np.outer([rng.uniform(0.55, 0.8), 3], wrist - knuckle), 3.6 * finger)
        canvas.lay(sleeve & ~example.hand, material(canvas, patterned=0.4))
    if rng.random() < 0.25:
        places = rng.integers(canvas.size, size=(10, 2))
        is_far = cv2.distanceTransform(~example.hand, cv2.DIST_L2, 3)[places[:, 1], places[:, 0]] > 1.5 * finger
        (balls.wear if rng.random() < 0.6 else stickers.wear)(canvas, places[is_far].astype(float))
    hand = example.hand
    if may_hold and rng.random() < 0.15:
        canvas.cover = canvas.blank()
        objects.wear(canvas)
        hand = np.where(canvas.cover > 127, 0, hand)
    return replace(example, image=canvas.image, bare=canvas.image, hand=hand)
