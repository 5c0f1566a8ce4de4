"""A lab's footage as crops to learn from."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from barehand.errors import BarehandError
from barehand.hand.skeleton import moved_keypoints
from barehand.hand.tracks import Located
from barehand.media import video
from barehand.media.images import encode_png
from barehand.media.photo import read_photo
from barehand.media.warp import cut
from barehand.progress import notice
from barehand.recovery.batch import media_in
from barehand.recovery.frame import to_crop
from barehand.recovery.locate import Locator
from barehand.recovery.translators import CompactModel
from barehand.sources.sample import Sample

MAX_FRAMES_A_VIDEO = 500


def hand_crops(source: Path, locator: Locator, model: CompactModel) -> Iterator[Sample]:
    """Every hand in the photos, and in evenly spaced frames of the videos."""
    count = 0
    for name, file in media_in(source).items():
        try:
            for image, hands in _frames(file, locator, model):
                for hand in hands:
                    count += 1
                    yield _crop(f"{name}#{count}", image, hand, model)
        except BarehandError as error:
            raise BarehandError(f"{file}: {error}") from error
    if not count:
        raise BarehandError(f"no hand was found in {source}; give --keypoints, or --cropped if the images are crops")
    notice(f"{count} hands in {source}")


def _frames(file: Path, locator: Locator, model: CompactModel) -> Iterator[tuple[np.ndarray, list[Located]]]:
    if not video.is_video(file):
        image = read_photo(file)
        yield image, locator.in_photo(model, image, file)
        return
    hands = locator.in_video(model, file)
    for number, image in enumerate(video.frames(file)):
        if number % (1 + len(hands) // MAX_FRAMES_A_VIDEO) == 0:
            yield image, hands[number]


def _crop(name: str, image: np.ndarray, hand: Located, model: CompactModel) -> Sample:
    size, move = model.size, to_crop(hand.box, model.size, model.margin)
    keypoints = None if hand.keypoints is None else moved_keypoints(hand.keypoints, move)
    geometry = {"size": size, "affine": cv2.invertAffineTransform(move), "photo_size": image.shape[1::-1]}
    return Sample(name, "own", encode_png(cut(image, move, size)), keypoints=keypoints, **geometry)
