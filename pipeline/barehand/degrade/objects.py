"""Held objects: real ones that were cut out of photos, or painted solids, gripped by a bare hand."""

from pathlib import Path

import cv2
import numpy as np

from barehand.degrade.canvas import PALM_PART, Canvas, ellipse, fill
from barehand.degrade.materials import material, relief
from barehand.media.images import decode_png
from barehand.media.warp import warp

BEHIND_SHARE = 0.1  # of the objects, which are seen past the back of the hand


def read_cutouts(folder: Path) -> list[np.ndarray]:
    """[H, W, 4] each."""
    return [decode_png(file.read_bytes()) for file in sorted(folder.glob("*"))]


def held_object(canvas: Canvas, real_share: float = 0.85) -> None:
    """Without cut-outs, every object is painted."""
    rng, finger = canvas.rng, canvas.finger
    centre = canvas.joints[[4, 8, 9, 12]].mean(axis=0) + rng.normal(0, 0.7 * finger, 2)
    shape, colour = (_real if canvas.cutouts and rng.random() < real_share else _painted)(canvas, centre)
    in_front = canvas.example.hand if rng.random() < BEHIND_SHARE else _gripping(canvas)
    shadow = cv2.GaussianBlur(in_front, (0, 0), 0.2 * finger) * np.float32(rng.uniform(0, 0.7) / 255)
    visible = cv2.multiply(shape, ~cv2.GaussianBlur(in_front, (3, 3), 0), scale=1 / 255)
    canvas.lay(visible, colour * (1 - shadow)[..., None], lift=0.2 * finger)


def _real(canvas: Canvas, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A cut-out at any angle, about as bright as the scene. Some are recoloured, so that few stand for many."""
    rng = canvas.rng
    cutout = canvas.cutouts[int(rng.integers(len(canvas.cutouts)))]
    sides = np.array(cutout.shape[1::-1])
    scale = canvas.finger * rng.uniform(2.6, 6) / np.sqrt(sides.prod())
    linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), scale)[:, :2] * rng.choice([-1, 1], 2)
    move = np.column_stack([linear, centre - linear @ sides / 2])
    channels = rng.permutation(3) if rng.random() < 0.3 else np.arange(3)
    exposure = np.clip(canvas.skin.max() / 0.65, 0.3, 1.1) * rng.uniform(0.7, 1.3)
    colour = warp(cutout[..., channels], move, canvas.size, extend=True) * np.float32(exposure / 255)
    return warp(cutout[..., 3], move, canvas.size), colour


def _painted(canvas: Canvas, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rng, shape = canvas.rng, canvas.blank()
    sides, degrees = canvas.finger * np.array([rng.uniform(1.3, 4), rng.uniform(2.5, 8)]), rng.uniform(0, 180)
    if rng.random() < 0.4:
        ellipse(shape, centre, sides, degrees)
    else:
        fill(shape, cv2.boxPoints((tuple(centre), tuple(sides), degrees)))
    surface = material(canvas, patterned=0.7)
    return shape, relief(canvas, shape, surface, sides.min() * rng.uniform(0.05, 0.5), rng.uniform(0, 0.5))


def _gripping(canvas: Canvas) -> np.ndarray:
    """The fingers that close over the object, whole or from their middle joint on. The rest is behind it."""
    rng, parts = canvas.rng, canvas.example.parts
    if not parts.any():
        return canvas.blank()
    # The mesh fits only roughly, so each pixel of the true outline takes the part that is nearest.
    _, nearest = cv2.distanceTransformWithLabels(np.uint8(parts == 0), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    fingers, bones = np.divmod(np.arange(256) + 1, 3)
    grips = np.isin(fingers, 1 + np.flatnonzero(rng.random(5) < 0.35)) & (bones >= rng.integers(2))
    grips[: PALM_PART + 1] = False
    return cv2.medianBlur(canvas.example.hand * grips[parts[parts > 0]][nearest - 1], 5)
