"""Where the hands are: by the user's keypoints, by the detector, or because each image is already a crop."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np

from barehand.errors import BarehandError
from barehand.hand.detector import shared_detector
from barehand.hand.skeleton import JOINTS, hand_box, labelled, same_hand
from barehand.hand.tracks import Located, link
from barehand.media import video
from barehand.mocap.projection import Capture, MarkedHand
from barehand.progress import progress
from barehand.recovery.frame import whole_image
from barehand.sources.formats.coco import hands_in

SEARCH_EVERY_FRAMES = 8  # in between, known hands are only followed


class Locator:
    def __init__(self, cropped: bool = False, keypoints: Path | Capture | None = None) -> None:
        if cropped and keypoints:
            raise BarehandError("give either --cropped or --keypoints, not both")
        self.cropped = cropped
        self.given = _GivenKeypoints(keypoints) if isinstance(keypoints, Path) else None
        self.capture = keypoints if isinstance(keypoints, Capture) else None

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
            boxes = [[np.column_stack([hand.box, [1, 1]]) for hand in frame] for frame in marked]
            return [_with_markers(*frame) for frame in zip(link(boxes), boxes, marked, strict=True)]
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
        return crops or link(found)

    def _tracked(self, image: np.ndarray, previous: list[np.ndarray], search: bool) -> list[np.ndarray]:
        hands: list[np.ndarray] = []
        for earlier in previous:
            hand = shared_detector().follow(image, earlier)
            if hand is not None and not any(same_hand(hand, other) for other in hands):
                hands.append(hand)
        return hands + shared_detector().find(image, hands) if search or len(hands) < len(previous) else hands


def _with_markers(hands: list[Located], boxes: list[np.ndarray], marked: list[MarkedHand]) -> list[Located]:
    """The tracks were linked by their boxes' corners, which are no keypoints; put the markers in their place."""
    markers = {id(box): hand.markers[:, :2] for box, hand in zip(boxes, marked, strict=True)}
    return [hand._replace(keypoints=None, markers=markers.get(id(hand.keypoints))) for hand in hands]


def located(keypoints: np.ndarray, image: np.ndarray) -> Located:
    points = labelled(keypoints)
    if not ((points >= 0) & (points < image.shape[1::-1])).all(axis=1).any() or np.ptp(points, axis=0).max() < 4:
        raise BarehandError("its keypoints lie outside it or span under 4 pixels; they must be in pixels")
    return Located(hand_box(keypoints), keypoints)


class _GivenKeypoints:
    """A COCO keypoint file. For a video, `file_name` is the video's and each image has a `frame`, from 0."""

    def __init__(self, file: Path) -> None:
        # By the file's own name, then by the path that it is listed under, then by frame.
        self._hands: dict[str, dict[PurePosixPath, dict[int, list[np.ndarray]]]] = defaultdict(dict)
        for image, annotation in hands_in(file):
            name = PurePosixPath(image["file_name"])
            try:
                keypoints, frame = (
                    np.array(annotation["keypoints"], float).reshape(JOINTS, 3),
                    int(image.get("frame", 0)),
                )
            except (KeyError, ValueError, TypeError) as error:
                raise BarehandError(f"{file}: a hand in {name} needs {3 * JOINTS} keypoint values") from error
            keypoints[~np.isfinite(keypoints).all(axis=1)] = 0
            if len(labelled(keypoints)) >= 2:
                frame = frame if name.suffix.lower() in video.CONTAINERS else 0
                self._hands[name.name].setdefault(name, {}).setdefault(frame, []).append(keypoints)

    def hands(self, path: Path) -> dict[int, list[np.ndarray]]:
        """By frame. The listed path that matches the longest end of the file's is taken."""
        listed, parts = self._hands.get(path.name, {}), path.resolve().parts
        matches = [name for name in listed if parts[-len(name.parts) :] == name.parts]
        return dict(listed[max(matches, key=lambda name: len(name.parts))]) if matches else {}
