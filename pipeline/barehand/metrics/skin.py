"""Skin tone, as the individual typology angle. A photo's light moves it as much as the skin does."""

import cv2
import numpy as np

# The usual classes, each with its lowest angle in degrees. `light` takes in the usual "very light".
TONES = {"light": 41, "intermediate": 28, "tan": 10, "brown": -30, "dark": -90}


def skin_tone(image: np.ndarray, hand: np.ndarray) -> str:
    """By the median colour under a bare hand's mask."""
    lightness, _, yellowness = np.median(cv2.cvtColor(image / np.float32(255), cv2.COLOR_RGB2Lab)[hand > 0], axis=0)
    angle = np.degrees(np.arctan2(lightness - 50, max(yellowness, 1)))
    return next(tone for tone, lowest in TONES.items() if angle >= lowest)
