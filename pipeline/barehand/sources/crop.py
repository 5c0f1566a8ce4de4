"""Cutting one square, hand-centred crop from a photo, labels and all."""

from dataclasses import replace

import cv2
import numpy as np

from barehand.errors import BarehandError
from barehand.hand.camera import box_to_square
from barehand.hand.skeleton import labelled, moved_keypoints
from barehand.media.images import encode_png, to_bytes
from barehand.media.photo import read_photo
from barehand.media.warp import warp
from barehand.sources.sample import MASK_PICTURES, PICTURES, Sample

MIN_KEYPOINTS = 4
MIN_HAND_PIXELS = 8


def crop(sample: Sample, size: int, margin: float) -> Sample:
    """A crop `margin` times as wide as the keypoints' box, or without keypoints the whole photo, padded."""
    pictures = _read_pictures(sample)
    height, width = pictures["image"].shape[:2]
    if sample.photo_size not in (None, (width, height)):
        raise BarehandError(f"the labels are for an image of {sample.photo_size}, but it is {(width, height)}")

    corners = np.array([[0, 0], [width, height]]) - 0.5
    if sample.keypoints is None:
        to_crop = box_to_square(corners, size, 1)
    else:
        to_crop = box_to_square(_hand_points(sample.keypoints, corners), size, margin)

    inside = warp(np.ones((height, width), np.uint8), to_crop, size, labels=True) > 0
    cropped = {
        name: warp(picture, to_crop, size, labels=name not in ("image", "twin"), extend=True)
        for name, picture in pictures.items()
    }
    if not inside.all():
        for picture in cropped.values():
            picture[~inside] = 0
        cropped["inside"] = to_bytes(inside)
    return replace(
        sample,
        photo_size=(width, height),
        affine=cv2.invertAffineTransform(to_crop),
        keypoints=None if sample.keypoints is None else moved_keypoints(sample.keypoints, to_crop),
        intrinsics=None if sample.intrinsics is None else np.vstack([to_crop, [0, 0, 1]]) @ sample.intrinsics,
        **{name: encode_png(picture) for name, picture in cropped.items()},  # type: ignore[arg-type]
    )


def _read_pictures(sample: Sample) -> dict[str, np.ndarray]:
    pictures = {}
    for name in PICTURES:
        if (file := getattr(sample, name)) is None:
            continue
        try:
            picture = read_photo(file)
        except BarehandError as error:
            raise BarehandError(error if name == "image" else f"its {name}: {error}") from error
        if name in MASK_PICTURES:  # masks are saved as 0 and 1, or 0 and 255, and in any colour
            level = picture.max(axis=2)
            picture = to_bytes(level > level.max() / 2)
        pictures[name] = picture
        if picture.shape[:2] != pictures["image"].shape[:2]:
            raise BarehandError(f"its {name} differs from the image in size")
    return pictures


def _hand_points(keypoints: np.ndarray, corners: np.ndarray) -> np.ndarray:
    points = labelled(keypoints)
    if ((corners[0] <= points) & (points <= corners[1])).all(axis=1).sum() < MIN_KEYPOINTS:
        raise BarehandError(f"fewer than {MIN_KEYPOINTS} labelled keypoints lie in the image")
    if np.ptp(points, axis=0).max() < MIN_HAND_PIXELS:
        raise BarehandError(f"the hand is under {MIN_HAND_PIXELS} pixels wide; keypoints must be in pixels")
    return points
