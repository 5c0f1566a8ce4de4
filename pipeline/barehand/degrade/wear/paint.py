"""Paint and ink: ragged, streaky, partly transparent dabs and strokes."""

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, ellipse, stroke
from barehand.degrade.materials import material, noise


def wear(canvas: Canvas) -> None:
    rng = canvas.rng
    width, is_ink = canvas.finger * rng.uniform(0.25, 1.1), rng.random() < 0.3
    for group in np.array_split(canvas.marker_sites(), rng.choice([1, 1, 2, 3])):
        shape = canvas.blank()
        for site in group:
            if is_ink:
                stroke(shape, site + rng.normal(0, 0.45 * width, (rng.integers(2, 5), 2)), 0.13 * width)
            else:
                ellipse(shape, site, width * rng.uniform(0.6, 1.4, 2), rng.uniform(0, 180))
        if not is_ink:
            shape = _ragged(canvas, shape, width)
        canvas.lay(shape & canvas.example.hand, material(canvas) * canvas.shading, opacity=rng.uniform(0.5, 1))


def _ragged(canvas: Canvas, shape: np.ndarray, width: float) -> np.ndarray:
    soft = cv2.GaussianBlur(shape, (0, 0), width / 6).astype(np.float32) / 255
    torn = soft * (1 + 0.3 * noise(canvas, width / 3)) - 0.45
    return cv2.convertScaleAbs(
        (0.5 + torn * np.float32(canvas.rng.uniform(1.5, 8))).clip(0, 1) * (soft > 0.05), alpha=255
    )
