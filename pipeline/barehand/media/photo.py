"""A user's photo, held so that it can be written back as it came."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFile, JpegImagePlugin, UnidentifiedImageError

from barehand.errors import BarehandError
from barehand.media.images import swap_red_and_blue
from barehand.media.patch import visible_rgb

FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP"]
MAX_PIXELS = 80_000_000
# For each EXIF orientation, how to stand the pixels upright: mirror them or not, then turn anticlockwise.
UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}
KEPT_METADATA = ("icc_profile", "exif", "dpi", "xmp")


class Photo:
    """`upright` is a view of the stored pixels, [H, W, C]: what is written to it is what is saved."""

    def __init__(self, image: Image.Image, deep_colour: np.ndarray | None = None) -> None:
        image.load()
        self.source = image
        self.metadata = {key: image.info[key] for key in KEPT_METADATA if image.info.get(key)}
        if image.mode == "CMYK":
            image = _from_cmyk(image, self.metadata.pop("icc_profile", None))
        elif image.mode in ("I", "F"):
            raise BarehandError("32-bit pixels are not supported; save it with 8 or 16 bits")
        elif not image.mode.startswith("I;16") and (
            image.mode not in ("L", "LA", "RGB", "RGBA") or "transparency" in image.info
        ):
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        pixels = np.array(image) if deep_colour is None else deep_colour
        self.stored = np.atleast_3d(pixels.astype(pixels.dtype.type, copy=False))  # in this machine's byte order
        mirrored, turns = UPRIGHT.get(orientation(self.source), (False, 0))
        self.upright = np.rot90(self.stored[:, ::-1] if mirrored else self.stored, turns)

    def rgb(self) -> np.ndarray:
        """As a viewer shows it: upright, 8-bit RGB, black where it is transparent."""
        return visible_rgb(self.upright)

    def to_image(self) -> Image.Image:
        image = Image.fromarray(self.stored[..., 0] if self.stored.shape[2] == 1 else self.stored)
        image.info.update(self.metadata)
        return image


class PhotoFile(Photo):
    def __init__(self, file: Path | bytes) -> None:
        self.file = file
        with opened(file) as image:
            self.frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # MPO: a JPEG with a preview
            self.has_deep_colour = len(image.getbands()) > 1 and any(";16" in str(tile.args) for tile in image.tile)
            super().__init__(image, self._deep_colour() if self.has_deep_colour and image.format == "PNG" else None)

    def save(self, path: Path) -> None:
        """In the format that it came in, with its metadata; losslessly if it was lossless."""
        layout = "JPEG" if self.source.format == "MPO" else self.source.format
        if self.frames > 1 or (self.has_deep_colour and layout != "PNG"):
            raise BarehandError("it has several pages or 16-bit colour, which could not be kept; save it as PNG")
        if self.has_deep_colour:
            path.write_bytes(self._deep_png())
        else:
            self.to_image().save(path, layout, **self.metadata, **self._quality(layout))

    def _quality(self, layout: str | None) -> dict[str, Any]:
        source: Any = self.source
        if layout == "JPEG":  # with the same tables, untouched blocks come out nearly as they were
            if source.mode == "CMYK":
                return {"quality": 95}
            return {"qtables": source.quantization, "subsampling": JpegImagePlugin.get_sampling(source)}
        if layout == "WEBP":
            return {"lossless": True, "exact": True} if b"VP8L" in self._content() else {"quality": 95}
        return {"compression": "tiff_adobe_deflate"} if layout == "TIFF" else {}

    # Pillow reads and writes colour with 8 bits only, so 16-bit PNGs go through OpenCV.
    def _deep_colour(self) -> np.ndarray | None:
        pixels = cv2.imdecode(np.frombuffer(self._content(), np.uint8), cv2.IMREAD_UNCHANGED)
        return None if pixels is None else swap_red_and_blue(pixels)

    def _deep_png(self) -> bytes:
        kinds = {"exif": cv2.IMAGE_METADATA_EXIF, "icc_profile": cv2.IMAGE_METADATA_ICCP}
        kept = {
            kind: self.metadata[key].removeprefix(b"Exif\0\0") for key, kind in kinds.items() if key in self.metadata
        }
        chunks = [np.frombuffer(chunk, np.uint8) for chunk in kept.values()]
        return cv2.imencodeWithMetadata(".png", swap_red_and_blue(self.stored), list(kept), chunks)[1].tobytes()

    def _content(self) -> bytes:
        return self.file if isinstance(self.file, bytes) else self.file.read_bytes()


def read_photo(file: Path | bytes) -> np.ndarray:
    return PhotoFile(file).rgb()


def upright_size(file: Path) -> tuple[int, int]:
    with opened(file) as image:
        _, turns = UPRIGHT.get(orientation(image), (False, 0))
        is_sideways = turns % 2 and image.format != "TIFF"  # Pillow turns those
        return (image.height, image.width) if is_sideways else image.size


@contextmanager
def opened(file: Path | bytes) -> Iterator[ImageFile.ImageFile]:
    """Errors give the cause; the caller knows what to call the file."""
    try:
        with Image.open(BytesIO(file) if isinstance(file, bytes) else file, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise BarehandError(f"{image.width} x {image.height} is over the limit of {MAX_PIXELS:,} pixels")
            yield image
    except UnidentifiedImageError as error:
        raise BarehandError(f"not an image in a supported format ({', '.join(sorted(FORMATS))})") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError, ImageCms.PyCMSError) as error:
        raise BarehandError(f"unreadable image: {getattr(error, 'strerror', None) or error}") from error


def orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _from_cmyk(image: Image.Image, profile: bytes | None) -> Any:
    if profile is None:
        return image.convert("RGB")
    return ImageCms.profileToProfile(image, BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
