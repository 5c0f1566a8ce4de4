"""App C's four degradations: flat colour, blended at random with the pixels under it."""

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, ellipse, fill, stroke
from barehand.degrade.materials import material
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
