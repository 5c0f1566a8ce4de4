"""The methods of Table 1 that are not trained here: inpainting, Diff-Render, and anyone's folder of outputs."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from barehand.errors import BarehandError
from barehand.hand.sample import Sample
from barehand.media.images import IMAGE_SUFFIXES, encode_png, to_bytes
from barehand.media.photo import read_photo

NAME_LENGTH = 16
TELEA_RADIUS = 3
TEXELS = 6  # a side. Like a statistical model of skin, so coarse a texture cannot hold a marker
TEXTURE_PRIOR, OUTLIER, FITTING_ROUNDS = 0.002, 0.15, 5


def inpainted(sample: Sample) -> Sample:
    """Telea's inpainting. It is given the true mask, and one pixel more, which no other method is."""
    mask = cv2.dilate(np.uint8(np.asarray(sample.pixels("cover")) > 25), None)
    return replace(sample, image=encode_png(cv2.inpaint(sample.decoded_image(), mask, TELEA_RADIUS, cv2.INPAINT_TELEA)))


def rendered_over(sample: Sample, fit: Sample) -> Sample:
    """Diff-Render: the fitted mesh drawn over the photo, with the texture and light that explain the photo best.

    In logarithms a colour is the sum of a texture and of second-order harmonics of the normal, so each round is a
    linear fit. The rounds take the weight off what the mesh cannot explain, such as markers.
    """
    if (normal := fit.pixels("normal")) is None or not (on_mesh := normal.any(axis=2)).any():
        return sample
    image = sample.decoded_image()
    x, y, z = normal[on_mesh].T / 127.5 - 1
    light = np.column_stack([np.ones_like(x), x, y, z, x * y, x * z, y * z, x * x - y * y, 3 * z * z - 1])
    places = np.asarray(fit.pixels("iuv"))[on_mesh][:, 1:, None] / 255 * (TEXELS - 1)
    u, v = (1 - np.abs(places - np.arange(TEXELS))).clip(0).swapaxes(0, 1)
    basis = np.hstack([light, (u[:, :, None] * v[:, None]).reshape(len(u), -1)])
    prior = TEXTURE_PRIOR * np.diag(np.arange(basis.shape[1]) > 0)

    seen, weights = np.log(image[on_mesh] + 16.0), np.ones((len(basis), 1))
    inside = sample.pixels("inside")
    shown = weights if inside is None else inside[on_mesh, None] / 255
    for _ in range(FITTING_ROUNDS):
        weighted = (basis * weights * shown).T / len(basis)
        drawn = basis @ np.linalg.lstsq(weighted @ basis + prior, weighted @ seen)[0]
        weights = 1 / (1 + np.square((drawn - seen) / OUTLIER).mean(axis=1, keepdims=True))
    image[on_mesh] = to_bytes((np.exp(drawn) - 16) * shown / 255)
    return replace(sample, image=encode_png(image))


def file_stem(sample: Sample) -> str:
    """An input's file is named by its content, so an output for an older input is never taken for its own."""
    return hashlib.sha256(sample.decoded_image().tobytes()).hexdigest()[:NAME_LENGTH]


def from_folder(samples: Sequence[Sample], folder: Path) -> Iterator[Sample]:
    """Each sample with the picture whose name starts like its input's, at the crop's size."""
    files: dict[str, list[Path]] = {}
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() in IMAGE_SUFFIXES:
            files.setdefault(file.name[:NAME_LENGTH], []).append(file)
    for sample in samples:
        if len(found := files.get(stem := file_stem(sample), [])) != 1:
            raise BarehandError(f"{folder} should hold one picture whose name starts with {stem}, not {len(found)}")
        yield replace(sample, image=encode_png(_as_crop(found[0], sample)))


def _as_crop(file: Path, sample: Sample) -> np.ndarray:
    try:
        image = read_photo(file)
    except BarehandError as error:
        raise BarehandError(f"{file}: {error}") from error
    if image.shape[0] != image.shape[1]:
        raise BarehandError(f"{file} is {image.shape[1]} by {image.shape[0]} pixels, but its input is square")
    image = cv2.resize(image, sample.decoded_image().shape[:2], interpolation=cv2.INTER_AREA)
    return image if (inside := sample.pixels("inside")) is None else cv2.copyTo(image, inside)
