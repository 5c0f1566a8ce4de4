"""A take's hands in the frames of one camera, and why they are not where the video shows them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from barehand.errors import BarehandError
from barehand.hand.detector import shared_detector
from barehand.hand.skeleton import hand_size
from barehand.media.video import Frame
from barehand.mocap.alignment import ALL_AXES, UNITS, Alignment
from barehand.mocap.calibration import Camera
from barehand.mocap.hands import MIN_MARKERS, hand_groups
from barehand.mocap.marker_names import side_of
from barehand.mocap.take import Take

MIN_SEEN = 3  # markers that locate a hand
MIN_HAND_METRES = 0.09  # its box is no smaller, even if its markers are all on the knuckles
CHECKED_FRAMES = 12
MAX_MISS = 0.2  # hand sizes from a marker to the nearest keypoint, at the median
SEARCHED_OFFSETS = np.arange(-200, 201) / 20


class MarkedHand(NamedTuple):
    number: int
    side: str | None
    names: list[str]
    markers: np.ndarray  # [M, 5] x and y in pixels, then metres in camera axes; NaN in a gap
    box: np.ndarray  # [2, 2] corners


class Capture:
    def __init__(self, take: Take, cameras: Sequence[Camera], alignment: Alignment) -> None:
        self.take = take
        self.cameras = {camera.name: camera for camera in cameras}
        furthest = max(np.linalg.norm(camera.shift) for camera in cameras)
        self.alignment = replace(alignment, unit=alignment.unit or ("mm" if furthest > 50 else "m"))
        self.groups = hand_groups(take)
        if not self.groups:
            raise BarehandError(f"the take has no {MIN_MARKERS} markers as close together as a hand's; check its units")

    def hands_in(self, frames: Sequence[Frame]) -> tuple[Camera, list[list[MarkedHand]]]:
        """The video's camera, and each frame's hands, once they are known to fall on the hands in the picture."""
        if not frames:
            raise BarehandError("it has no frames")
        alignment = replace(self.alignment, camera=self._camera_for(frames[0].path.stem))
        camera, size = self.cameras[str(alignment.camera)], frames[0].rgb().shape[1::-1]
        if camera.size not in (None, size):
            raise BarehandError(f"it is {size}, but camera {camera.name} was calibrated at {camera.size}")
        times = np.array([frame.seconds for frame in frames])
        hands = self._project(alignment, times, size)
        _Check(self, alignment, frames, size).require(hands)
        return camera, hands

    def _camera_for(self, video: str) -> str:
        wanted = self.alignment.camera
        named = [name for name in self.cameras if re.search(rf"(?<!\d){re.escape(name)}(?!\d)", video, re.IGNORECASE)]
        if wanted in self.cameras or (wanted is None and (named or len(self.cameras) == 1)):
            return wanted or max(named or self.cameras, key=len)
        cause = f"there is no camera {wanted}" if wanted else "its name holds no camera's name"
        raise BarehandError(f"{cause}; the cameras are {', '.join(self.cameras)}. Set camera to one of them")

    def _project(self, alignment: Alignment, times: np.ndarray, size: Sequence[int]) -> list[list[MarkedHand]]:
        camera = self.cameras[str(alignment.camera)]
        world = self.take.at(times + alignment.offset) @ alignment.turn.T
        points = world @ camera.turn.T + camera.shift * UNITS[str(alignment.unit)]
        markers = np.concatenate([camera.project(points), points], axis=2)
        hands: list[list[MarkedHand]] = [[] for _ in times]
        for number, group in enumerate(self.groups):
            names, pixels = [self.take.names[index] for index in group], markers[:, group, :2]
            side = next(filter(None, map(side_of, names)), None)
            for frame in np.flatnonzero(((pixels >= 0) & (pixels < size)).all(axis=2).sum(axis=1) >= MIN_SEEN):
                own = markers[frame, group]
                corners = np.array([np.nanmin(own[:, :2], axis=0), np.nanmax(own[:, :2], axis=0)])
                reach = max(
                    np.ptp(corners, axis=0).max(), MIN_HAND_METRES * camera.intrinsics[0, 0] / np.nanmedian(own[:, 4])
                )
                hands[frame].append(
                    MarkedHand(number, side, names, own, corners.mean(axis=0) + reach * np.array([[-0.5], [0.5]]))
                )
        return hands


class _Check:
    """Compares the projected markers with what the detector sees in a few frames."""

    def __init__(self, capture: Capture, alignment: Alignment, frames: Sequence[Frame], size: Sequence[int]) -> None:
        self.capture, self.alignment, self.frames, self.size = capture, alignment, frames, size

    def require(self, hands: list[list[MarkedHand]]) -> None:
        with_hands = np.flatnonzero([bool(frame) for frame in hands])
        numbers = with_hands if len(with_hands) else np.arange(len(hands))
        self.checked = [self.frames[number] for number in numbers[:: 1 + len(numbers) // CHECKED_FRAMES]]
        # The detector may see no gloved hand at all. Then only falling inside the picture can be checked.
        if len(with_hands) and (sum(map(bool, self.seen)) < 3 or self._miss(self.alignment) < MAX_MISS):
            return
        problem = "miss the hands that it shows" if len(with_hands) else "never fall inside its frames"
        miss, cause = min(
            ((self._miss(other), cause) for cause, other in self._alternatives()), key=lambda pair: pair[0]
        )
        unknown = "Check the calibration's unit, the axes, the camera and the offset"
        raise BarehandError(f"the take's markers {problem}. {f'They fit with {cause}' if miss < MAX_MISS else unknown}")

    @cached_property
    def seen(self) -> list[list[np.ndarray]]:
        return [shared_detector().find(frame.rgb()) for frame in self.checked]

    def _miss(self, alignment: Alignment) -> float:
        """Typically, how far the best placed hand's markers are from a seen hand."""
        times = np.array([frame.seconds for frame in self.checked])
        misses = [
            min((_distance(hand.markers[:, :2], keypoints) for hand in hands for keypoints in seen), default=np.inf)
            for hands, seen in zip(self.capture._project(alignment, times, self.size), self.seen, strict=True)
            if seen
        ]
        return float(np.median(misses)) if misses else np.inf

    def _alternatives(self) -> Iterator[tuple[str, Alignment]]:
        start = float(self.capture.take.times[0])
        offsets = sorted(
            {round(base + step, 2) for base in (self.alignment.offset, start) for step in SEARCHED_OFFSETS}
        )
        for field, values in {
            "unit": UNITS,
            "camera": self.capture.cameras,
            "axes": ALL_AXES,
            "offset": offsets,
        }.items():
            for value in values:  # type: ignore[attr-defined]
                yield f"{field} {value}", replace(self.alignment, **{field: value})


def _distance(markers: np.ndarray, keypoints: np.ndarray) -> float:
    """Both ways round, so that markers shrunk to a dot on the hand do not pass."""
    apart = np.linalg.norm(markers[np.isfinite(markers).all(axis=1), None] - keypoints[:, :2], axis=2)
    return max(np.median(apart.min(axis=1)), np.median(apart.min(axis=0)) / 2) / hand_size(keypoints)
