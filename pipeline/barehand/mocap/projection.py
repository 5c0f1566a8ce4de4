"""A take's hands in the frames of one camera."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from barehand.errors import BarehandError
from barehand.hand.skeleton import box_corners
from barehand.media.video import Frame
from barehand.mocap.alignment import UNITS, Alignment
from barehand.mocap.calibration import Camera
from barehand.mocap.check import alternatives, require_on_hands
from barehand.mocap.hands import MIN_MARKERS, hand_groups
from barehand.mocap.marker_names import side_of
from barehand.mocap.take import Take

MIN_SEEN = 3  # markers that locate a hand
MIN_HAND_METRES = 0.09  # its box is no smaller, even if its markers are all on the knuckles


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

        def markers_with(other: Alignment, moments: np.ndarray) -> list[list[np.ndarray]]:
            return [[hand.markers[:, :2] for hand in frame] for frame in self._project(other, moments, size)]

        with_hands = [frame for frame, found in zip(frames, hands, strict=True) if found]
        others = alternatives(alignment, self.cameras, self.take.times[0])
        require_on_hands(markers_with, alignment, others, with_hands or frames, are_in_view=bool(with_hands))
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
                box = box_corners(np.append(corners.mean(axis=0), reach))
                hands[frame].append(MarkedHand(number, side, names, own, box))
        return hands
