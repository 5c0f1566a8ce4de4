"""When a recovered hand is doubtful: `recover` flags it, and a release leaves it out."""

from typing import NamedTuple

import numpy as np

from barehand.hand.detector import shared_detector
from barehand.hand.skeleton import hand_box, keypoint_error

DOUBTFUL_DRIFT = 0.05
DOUBTFUL_CHANGE = 0.3  # a hand covers about half of the square of its size
SMALL_HAND_PIXELS = 48


class Drift(NamedTuple):
    distance: float  # in hand sizes
    is_doubtful: bool


NO_DRIFT = Drift(0.0, is_doubtful=False)


def doubt(changed_share: float, fingers_moved: bool, hand_pixels: float, is_guessed: bool = False) -> str:
    """The reasons for doubt, or an empty string. The share is of the square of the hand's size."""
    reasons = {
        "fingers moved": fingers_moved,
        "much of the hand is invented": changed_share > DOUBTFUL_CHANGE,
        "small hand": hand_pixels < SMALL_HAND_PIXELS,
        "position guessed": is_guessed,
    }
    return "; ".join(reason for reason, holds in reasons.items() if holds)


def keypoint_drift(before: np.ndarray, after: np.ndarray, start: np.ndarray | None) -> Drift | None:
    """How far the detector's keypoints move; None if it cannot see the hand in the input.

    It looks where the keypoints `start` are. A hand that it sees only in the input has drifted by its whole size.
    Markers mislead the detector, so a move that ends at `start` raises no doubt: that is recovery at work.
    """
    detector = shared_detector()
    if start is None or not start[:, 2].all() or (first := detector.follow(before, start)) is None:
        return None
    if (second := detector.follow(after, start)) is None:
        return Drift(1.0, is_doubtful=True)
    distance = keypoint_error(second[:, :2], first)
    return Drift(distance, min(distance, keypoint_error(second[:, :2], start)) > DOUBTFUL_DRIFT)


def nearest_hand(image: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    """The keypoints of the detected hand that best matches a `hand_box`. The search ends at a close match."""
    seen = {}
    for hand in shared_detector().search(image):
        seen[mismatch := np.abs(hand_box(hand) - box).sum()] = hand
        if mismatch < box[2] / 2:
            break
    return seen[min(seen)] if seen else None
