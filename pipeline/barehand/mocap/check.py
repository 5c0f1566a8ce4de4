"""Checking that projected markers fall on the hands in the picture, and finding out why they do not."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from barehand.errors import BarehandError
from barehand.hand.detector import find_hands
from barehand.hand.skeleton import hand_size
from barehand.media.video import Frame
from barehand.mocap.alignment import ALL_AXES, UNITS, Alignment

CHECKED_FRAMES = 12
MIN_DETECTIONS = 3
MAX_MISS = 0.2  # hand sizes from a marker to the nearest keypoint, at the median
SEARCHED_OFFSETS = np.arange(-200, 201) / 20

# An alignment and some times -> at each, every hand's markers [M, 2] in pixels.
Projection = Callable[[Alignment, np.ndarray], list[list[np.ndarray]]]


def require_on_hands(
    project: Projection,
    alignment: Alignment,
    others: Iterable[tuple[str, Alignment]],
    frames: Sequence[Frame],
    are_in_view: bool,
) -> None:
    found = {frame.seconds: find_hands(frame.rgb()) for frame in frames[:: 1 + len(frames) // CHECKED_FRAMES]}
    seen = {seconds: [hand.keypoints for hand in hands] for seconds, hands in found.items() if hands}

    def miss(candidate: Alignment) -> float:
        """Typically, how far the best placed hand's markers are from a hand that the detector sees."""
        misses = [
            min((_distance(markers, hand) for markers in projected for hand in hands), default=np.inf)
            for projected, hands in zip(project(candidate, np.array(list(seen))), seen.values(), strict=True)
        ]
        return float(np.median(misses)) if misses else np.inf

    # The detector may see no gloved hand at all. Then only falling inside the picture can be checked.
    if are_in_view and (len(seen) < MIN_DETECTIONS or miss(alignment) < MAX_MISS):
        return
    problem = "miss the hands that it shows" if are_in_view else "never fall inside its frames"
    cause, best = min(others, key=lambda other: miss(other[1]))
    advice = (
        f"They fit with {cause}" if miss(best) < MAX_MISS else "Check the unit, the axes, the camera and the offset"
    )
    raise BarehandError(f"the take's markers {problem}. {advice}")


def alternatives(alignment: Alignment, cameras: Iterable[str], take_start: float) -> Iterator[tuple[str, Alignment]]:
    """Each differs in one setting, which its label names."""
    offsets = np.unique(np.add.outer([alignment.offset, take_start], SEARCHED_OFFSETS).round(2)).tolist()
    choices: dict[str, Iterable[Any]] = {"unit": UNITS, "camera": cameras, "axes": ALL_AXES, "offset": offsets}
    return ((f"{name} {value}", replace(alignment, **{name: value})) for name in choices for value in choices[name])


def _distance(markers: np.ndarray, keypoints: np.ndarray) -> float:
    """Both ways round, so that markers shrunk to a dot on the hand do not pass."""
    apart = np.linalg.norm(markers[np.isfinite(markers).all(axis=1), None] - keypoints[:, :2], axis=2)
    return max(np.median(apart.min(axis=1)), np.median(apart.min(axis=0)) / 2) / hand_size(keypoints)
