"""Another place behind the same hand. Photo sets show few rooms, and none as dark or as cluttered as a lab."""

from dataclasses import replace

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, stroke
from barehand.degrade.example import Example
from barehand.degrade.scene import skin_likeness

DARK_SHARE = 0.35


def clutter(rng: np.random.Generator, size: int) -> np.ndarray:
    """Overlapping things of every size in a few colours, and at times rows of like ones: keys, tiles, shelves."""
    palette = 255 * (rng.random((5, 1)) ** 1.5 + rng.normal(0, rng.uniform(0.02, 0.25), (5, 3)))
    image = cv2.resize(palette[rng.integers(2, size=(2, 2))].clip(0, 255).astype(np.uint8), (size, size))
    count = int(60 * rng.random() ** 2)
    sides = size * np.sort(rng.random(count) ** 3)[::-1, None] * rng.uniform(0.1, 1, (count, 2)) + 2
    for box_sides, centre in zip(sides, rng.uniform(0, size, (count, 2)), strict=True):
        box, colour = (centre, box_sides, rng.uniform(0, 180)), (palette[rng.integers(5)] * rng.uniform(0.7, 1.2))
        if rng.random() < 0.3:
            cv2.ellipse(image, box, colour.tolist(), -1)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour.tolist())
    if rng.random() < 0.3:
        tile = cv2.resize(image, rng.integers(size // 24, size // 4, 2), interpolation=cv2.INTER_NEAREST)
        tile[:2], tile[:, :2] = palette[2].clip(0, 255), palette[2].clip(0, 255)
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), 1)
        image = cv2.warpAffine(tile, turn, (size, size), borderMode=cv2.BORDER_WRAP)
    return cv2.GaussianBlur(image, (7, 7), rng.uniform(0.5, 2) * size / 256)


def elsewhere(example: Example, backdrop: np.ndarray, rng: np.random.Generator) -> Example:
    """The hand, and often its forearm, in front of `backdrop`. Otherwise it ends as in a dark sleeve."""
    canvas = Canvas(example, rng)
    red, green, blue = canvas.skin
    if not red > green > 0.92 * blue:  # under coloured light. Anywhere else, such a hand would be a glove
        return example
    kept = example.hand
    if rng.random() < 0.7:
        arm, (wrist, knuckle) = canvas.blank(), canvas.joints[[0, 9]]
        stroke(arm, np.array([wrist, wrist + 3 * (wrist - knuckle)]), 4.5 * canvas.finger)
        kept = kept | cv2.medianBlur(arm & cv2.compare(skin_likeness(canvas), 0.15, cv2.CMP_GT), 7)
    if rng.random() < DARK_SHARE:
        backdrop = cv2.convertScaleAbs(backdrop, alpha=0.4 * rng.random() ** 1.5)
    weight = cv2.GaussianBlur(cv2.erode(kept & example.inside, None), (5, 5), 0.9) / np.float32(255)
    image = cv2.blendLinear(example.bare, backdrop, weight, 1 - weight)
    return replace(example, image=image, bare=image, inside=np.full_like(kept, 255))
