"""The user's own keypoints, from a COCO file."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np

from barehand.errors import BarehandError
from barehand.hand.skeleton import JOINTS, labelled
from barehand.media import video
from barehand.sources.formats.coco import hands_in


class GivenKeypoints:
    """For a video, `file_name` is the video's and each image has a `frame`, from 0."""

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
                frame = frame if video.is_video(name) else 0
                self._hands[name.name].setdefault(name, {}).setdefault(frame, []).append(keypoints)

    def hands(self, path: Path) -> dict[int, list[np.ndarray]]:
        """By frame. The listed path that matches the longest end of the file's is taken."""
        listed, parts = self._hands.get(path.name, {}), path.resolve().parts
        matches = [name for name in listed if parts[-len(name.parts) :] == name.parts]
        return dict(listed[max(matches, key=lambda name: len(name.parts))]) if matches else {}
