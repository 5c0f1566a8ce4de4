"""Eq C.1: the partner domain, made by degrading bare hands."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from barehand.config import Domain, Partner
from barehand.degrade import marks
from barehand.degrade.example import Example
from barehand.media.images import to_bytes

Mark = Callable[[np.ndarray, Example, np.random.Generator], None]
# Drawn in this order; each key names its chance in `Partner`.
MARKERS: dict[str, Mark] = {
    "whole": marks.whole,
    "region": marks.regions,
    "line": marks.lines,
    "spot": marks.spots,
}
OBJECT: Mark = partial(marks.regions, reach=0.17)


def degraded(example: Example, mode: Domain, settings: Partner, rng: np.random.Generator) -> Example:
    """Paint over the hand: at least one kind of marker, or an object."""
    chosen = [OBJECT] if mode == "objects" else _pick_markers(settings, rng)
    reach = 2 * round(settings.widen * len(example.image)) + 1
    allowed = cv2.dilate(example.hand, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))) & example.inside
    image, cover = example.image, example.cover
    for mark in chosen:
        shape = np.zeros_like(cover)
        mark(shape, example, rng)
        shape &= allowed
        opacity = shape.astype(np.float32) * np.float32(min(1, rng.uniform(0.6, 1.6)) / 255)
        image = cv2.blendLinear(_paint(example, mark is marks.whole, rng), image, opacity, 1 - opacity)
        cover = np.maximum(cover, shape)
    return replace(example, image=image, cover=cover)


def _pick_markers(settings: Partner, rng: np.random.Generator) -> list[Mark]:
    chances = np.array([getattr(settings, name) for name in MARKERS])
    picked = rng.random(len(chances)) < chances
    if not picked.any() and chances.any():
        picked[rng.choice(len(chances), p=chances / chances.sum())] = True
    return [mark for mark, is_picked in zip(MARKERS.values(), picked, strict=True) if is_picked]


def _paint(example: Example, follows_shading: bool, rng: np.random.Generator) -> np.ndarray:
    """One uneven colour over the whole crop. A glove keeps the light and shade of the hand in it."""
    colour = rng.random(3) if rng.random() < 0.6 else np.full(3, rng.choice([0.06, 0.5, 0.95]))
    cells = rng.integers(2, 24)
    patches = (colour * rng.normal(1, rng.uniform(0, 0.2), (cells, cells, 1))).astype(np.float32)
    paint = cv2.resize(patches, example.hand.shape)
    if follows_shading:
        grey = cv2.GaussianBlur(cv2.cvtColor(example.bare, cv2.COLOR_RGB2GRAY), (5, 5), 0)
        paint *= (grey / np.float32(cv2.mean(grey, example.hand)[0] + 1))[..., None]
    return to_bytes(paint)
