"""When a recovered hand is doubtful: `recover` flags it, and a release leaves it out."""

import numpy as np

from barehand.hand.detector import shared_detector
from barehand.hand.skeleton import hand_box, keypoint_error

DOUBTFUL_DRIFT = 0.05
DOUBTFUL_CHANGE = 0.3  # a hand covers about half of the square of its size
SMALL_HAND_PIXELS = 48


def doubt(changed_share: float, drift: float | None, hand_pixels: float, is_guessed: bool = False) -> str:
    """The reasons for doubt, or an empty string. The share and the drift are in hand sizes."""
    reasons = {
        "fingers moved": drift is not None and drift > DOUBTFUL_DRIFT,
        "much of the hand is invented": changed_share > DOUBTFUL_CHANGE,
        "small hand": hand_pixels < SMALL_HAND_PIXELS,
        "position guessed": is_guessed,
    }
    return "; ".join(reason for reason, holds in reasons.items() if holds)


def keypoint_drift(before: np.ndarray, after: np.ndarray, start: np.ndarray | None) -> float | None:
    """How far the detector's keypoints move, in hand sizes; None if it cannot see the hand in the input.

    It looks where the keypoints `start` are. A hand that it sees only in the input has drifted by its whole size.
    """
    detector = shared_detector()
    if start is None or not start[:, 2].all() or (first := detector.follow(before, start)) is None:
        return None
    second = detector.follow(after, start)
    return 1.0 if second is None else keypoint_error(second[:, :2], first)


def nearest_hand(image: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    """The keypoints of the detected hand that best matches a `hand_box`. The search ends at a close match."""
    seen = {}
    for hand in shared_detector().search(image):
        seen[mismatch := np.abs(hand_box(hand) - box).sum()] = hand
        if mismatch < box[2] / 2:
            break
    return seen[min(seen)] if seen else None
