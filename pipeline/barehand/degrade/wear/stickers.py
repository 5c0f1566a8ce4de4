"""Flat stickers: round or square, plain or printed, at times each of its own colour."""

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, ellipse, fill
from barehand.degrade.materials import material


def wear(canvas: Canvas, sites: np.ndarray | None = None) -> None:
    rng = canvas.rng
    sites = canvas.marker_sites() if sites is None else sites
    width, is_round = canvas.finger * rng.uniform(0.25, 0.95), rng.random() < 0.6
    for group in np.array_split(sites, rng.choice([1, 1, 3])):
        shape = canvas.blank()
        for site in group:
            box = site, width * np.array([1, rng.uniform(0.55, 1)]), rng.uniform(0, 180)
            if is_round:
                ellipse(shape, *box)
            else:
                fill(shape, cv2.boxPoints((tuple(box[0]), tuple(box[1]), box[2])))
        canvas.lay(shape, material(canvas, patterned=0.25) * canvas.shading**0.5)
