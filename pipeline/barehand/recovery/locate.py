"""Where the hands are: by the user's keypoints, by the detector, or because each image is already a crop."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from barehand.errors import BarehandError
from barehand.hand.detector import shared_detector
from barehand.hand.skeleton import corner_box, hand_box, labelled, same_hand
from barehand.hand.tracks import Located, link
from barehand.media import video
from barehand.progress import progress
from barehand.recovery.frame import whole_image

if TYPE_CHECKING:  # slow to import, and most runs need neither
    from barehand.mocap.projection import Capture
    from barehand.recovery.keypoints import GivenKeypoints

SEARCH_EVERY_FRAMES = 8  # in between, known hands are followed, and lost ones looked for


@dataclass(frozen=True)
class Locator:
    cropped: bool = False
    given: "GivenKeypoints | None" = None
    capture: "Capture | None" = None

    def __post_init__(self) -> None:
        if self.cropped and (self.given or self.capture):
            raise BarehandError("give either --cropped or --keypoints, not both")

    @classmethod
    def by_keypoints(cls, file: Path | None, cropped: bool = False) -> "Locator":
        if file is None:
            return cls(cropped)
        from barehand.recovery.keypoints import GivenKeypoints

        return cls(cropped, GivenKeypoints(file))

    def in_photo(self, image: np.ndarray, path: Path = Path()) -> list[Located]:
        if self.cropped:
            return [whole_image(image)]
        if self.capture:
            raise BarehandError("a take locates hands only in video, whose frames have times")
        hands = self.given.hands(path).get(0, []) if self.given else shared_detector().find(image)
        return [located(hand, image) for hand in hands]

    def in_video(self, path: Path) -> list[list[Located]]:
        """The hands of every frame."""
        if self.capture:
            _, marked = self.capture.hands_in(video.list_frames(path))
            return link([[Located(corner_box(h.box), markers=h.markers[:, :2]) for h in hands] for hands in marked])
        given = self.given.hands(path) if self.given else None
        crops, found = [], []
        with progress(f"finding hands in {path.name}", video.frame_count(path), "frames") as bar:
            for number, image in enumerate(video.frames(path)):
                if self.cropped:
                    crops.append([whole_image(image)])
                elif given is not None:
                    found.append(given.pop(number, []))
                else:
                    found.append(self._tracked(image, found[-1] if found else [], number % SEARCH_EVERY_FRAMES == 0))
                bar.update()
        if given:
            raise BarehandError(f"there are keypoints for frame {max(given)}, but its frames are 0 to {len(found) - 1}")
        return crops or link([[Located(hand_box(hand), hand) for hand in hands] for hands in found])

    def _tracked(self, image: np.ndarray, previous: list[np.ndarray], search: bool) -> list[np.ndarray]:
        hands: list[np.ndarray] = []
        for earlier in previous:
            hand = shared_detector().follow(image, earlier)
            if hand is not None and not any(same_hand(hand, other) for other in hands):
                hands.append(hand)
        wanted = None if search else len(previous) - len(hands)
        return hands + list(islice(shared_detector().search(image, hands), wanted))


def located(keypoints: np.ndarray, image: np.ndarray) -> Located:
    points = labelled(keypoints)
    if not ((points >= 0) & (points < image.shape[1::-1])).all(axis=1).any() or np.ptp(points, axis=0).max() < 4:
        raise BarehandError("its keypoints lie outside it or span under 4 pixels; they must be in pixels")
    return Located(hand_box(keypoints), keypoints)
