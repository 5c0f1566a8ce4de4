"""Short cuts for the most common photo: an upright RGB JPEG, which can be decoded at a half to an eighth."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from barehand.media.photo import opened, orientation
from barehand.media.warp import cut

PNG_BYTES_A_PIXEL = 2


class PlainJpeg:
    def __init__(self, content: bytes, image: Image.Image) -> None:
        self.content = content
        self.image = image
        self.size = image.size

    def is_smaller_than_a_png(self, side: int) -> bool:
        return len(self.content) <= PNG_BYTES_A_PIXEL * side**2

    def checked(self) -> bytes:
        """The file, once all of it is known to decode."""
        self.image.draft("L", (1, 1))
        self.image.load()
        return self.content

    def cut(self, to_crop: np.ndarray, side: int) -> np.ndarray:
        """Decodes no finer than the crop needs."""
        self.image.draft("RGB", tuple(max(1, int(length * to_crop[0, 0])) for length in self.size))  # type: ignore[arg-type]
        step = round(self.size[0] / self.image.width)
        from_reduced = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2], [0, 0, 1]])
        return cut(np.asarray(self.image), to_crop @ from_reduced, side)


@contextmanager
def plain_jpeg(file: object) -> Iterator[PlainJpeg | None]:
    """None for any other picture."""
    if not (isinstance(file, Path) and file.suffix.lower() in (".jpg", ".jpeg") and file.is_file()):
        yield None
        return
    content = file.read_bytes()
    with opened(content) as image:
        is_plain = (image.format, image.mode, orientation(image)) == ("JPEG", "RGB", 1)
        yield PlainJpeg(content, image) if is_plain else None
