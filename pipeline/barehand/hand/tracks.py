"""Joining the hands of a video's frames into steady tracks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from barehand.hand.detector import Sighting
from barehand.hand.skeleton import crop_holds

MAX_GAP_FRAMES = 15
HELD_FRAMES = 5  # a track is kept this long before its first sighting and after its last
REACH = 1.5  # hand sizes that a hand may move between two sightings


class Located(NamedTuple):
    box: np.ndarray  # centre x, centre y and the hand's size
    keypoints: np.ndarray | None = None
    track: int = 0
    markers: np.ndarray | None = None  # [M, 2] a take's, NaN in a gap
    sighting: Sighting | None = None  # if the detector found it in the image as it is

    @property
    def is_guessed(self) -> bool:
        return self.keypoints is None and self.markers is None


def link(frames: Sequence[Sequence[Located]]) -> list[list[Located]]:
    """Each frame's hands, with short gaps bridged and boxes smoothed: a trembling crop makes flicker."""
    located = defaultdict(list)
    for number, track in enumerate(_tracks(frames)):
        seen, boxes = list(track), np.array([hand.box for hand in track.values()])
        span = range(max(0, seen[0] - HELD_FRAMES), min(len(frames), seen[-1] + 1 + HELD_FRAMES))
        x, y, size = (np.interp(span, seen, values) for values in boxes.T)
        smooth = np.hstack([_smoothed(x, 1.5), _smoothed(y, 1.5), _smoothed(size, 4)])
        for frame, box in zip(span, smooth, strict=True):
            located[frame].append(track.get(frame, Located(box))._replace(box=box, track=number))
    return [_without_idle_guesses(located[frame]) for frame in range(len(frames))]


def _without_idle_guesses(hands: list[Located]) -> list[Located]:
    """Where one track takes over from another, the old one would go on as a second hand."""
    seen = [hand.box for hand in hands if not hand.is_guessed]
    return [hand for hand in hands if not (hand.is_guessed and any(crop_holds(box, hand.box) for box in seen))]


def _tracks(frames: Iterable[Sequence[Located]]) -> list[dict[int, Located]]:
    tracks: list[dict[int, Located]] = []
    live: list[dict[int, Located]] = []
    for frame, hands in enumerate(frames):
        live = [track for track in live if frame - next(reversed(track)) <= MAX_GAP_FRAMES + 1]
        pairs = sorted(
            (_moved(next(reversed(track.values())), hand), place, index)
            for place, track in enumerate(live)
            for index, hand in enumerate(hands)
        )
        free = set(range(len(hands)))
        for distance, place, index in pairs:
            if distance < REACH and index in free and frame not in live[place]:
                live[place][frame] = hands[index]
                free.remove(index)
        started = [{frame: hands[index]} for index in sorted(free)]
        tracks += started
        live += started
    return tracks


def _moved(before: Located, after: Located) -> float:
    return float(np.linalg.norm(before.box - after.box) / max(before.box[2], after.box[2]))


def _smoothed(values: np.ndarray, frames: float) -> np.ndarray:
    return cv2.GaussianBlur(values[:, None], (1, 0), sigmaX=0, sigmaY=frames, borderType=cv2.BORDER_REFLECT)
