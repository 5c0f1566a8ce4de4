"""Eq C.1: the partner domain, made by degrading bare hands. App C's own four marks are flat colour."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from barehand.config import Domain, Partner
from barehand.degrade import gear, markers
from barehand.degrade.canvas import NOTHING_REAL, Canvas, RealGear, ellipse, fill, stroke
from barehand.degrade.example import Example
from barehand.degrade.materials import material
from barehand.degrade.objects import held_object
from barehand.hand.skeleton import BONES


def spots(canvas: Canvas) -> None:
    shape, width = canvas.blank(), canvas.finger * canvas.rng.uniform(0.3, 1)
    for site in canvas.marker_sites():
        ellipse(shape, site, width * canvas.rng.uniform(0.8, 1.25, 2), canvas.rng.uniform(0, 180))
    canvas.lay(shape, material(canvas), _opacity(canvas))


def lines(canvas: Canvas) -> None:
    shape, width = canvas.blank(), canvas.finger * canvas.rng.uniform(0.08, 0.45)
    for bone in canvas.some(BONES):
        stroke(shape, canvas.joints[bone], width)
    canvas.lay(shape, material(canvas), _opacity(canvas))


def regions(canvas: Canvas, reach: float = 1) -> None:
    """Random polygons, about `reach` finger widths in radius."""
    shape, rng = canvas.blank(), canvas.rng
    for centre in canvas.points_on_hand(int(rng.integers(1, 4))):
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 9)))
        radii = canvas.finger * reach * rng.uniform(0.5, 1.5) * rng.uniform(0.6, 1.2, len(angles))
        fill(shape, centre + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))
    canvas.lay(shape, material(canvas), _opacity(canvas))


def whole(canvas: Canvas) -> None:
    canvas.lay(cv2.GaussianBlur(canvas.example.hand, (3, 3), 0), material(canvas) * canvas.shading, _opacity(canvas))


def _opacity(canvas: Canvas) -> float:
    return min(1, canvas.rng.uniform(0.6, 1.6))


# In the order in which they lie on each other. `Partner.markers` gives each its chance.
MARKERS: dict[str, Callable[[Canvas], None]] = {
    "whole": whole,
    "gloves": gear.gloves,
    "region": regions,
    "paint": gear.paint,
    "line": lines,
    "spot": spots,
    "rings": gear.rings,
    "tape": gear.tape,
    "stickers": markers.stickers,
    "sensors": gear.sensors,
    "pads": gear.pads,
    "balls": markers.balls,
    "mounts": markers.mounts,
    "wrist": markers.wrist_gear,
    "beads": markers.beads,
}


def degraded(
    example: Example, mode: Domain, settings: Partner, rng: np.random.Generator, real: RealGear = NOTHING_REAL
) -> Example:
    """The hand with at least one kind of marker, or with an object."""
    canvas = Canvas(example, rng, settings.widen, real)
    if mode == "markers":
        for name in _pick(settings.markers, rng):
            MARKERS[name](canvas)
    elif settings.lifelike or real.cutouts:
        held_object(canvas)
    else:
        regions(canvas, reach=2.2)
    return replace(example, image=canvas.image, cover=canvas.cover)


def _pick(chances: dict[str, float], rng: np.random.Generator) -> list[str]:
    odds = np.array([chances.get(name, 0) for name in MARKERS])
    picked = rng.random(len(odds)) < odds
    if not picked.any():
        picked[rng.choice(len(odds), p=odds / odds.sum())] = True
    return [name for name, is_picked in zip(MARKERS, picked, strict=True) if is_picked]
