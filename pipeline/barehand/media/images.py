"""Reading users' photos, and the lossless PNGs that tables hold."""

from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted
from PIL import Image, ImageOps, UnidentifiedImageError

from barehand.errors import BarehandError

# HEIC is listed so that such files are refused by name instead of being passed over.
IMAGE_SUFFIXES = {".bmp", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
FORMATS = ["BMP", "JPEG", "PNG", "TIFF", "WEBP"]
MAX_PIXELS = 80_000_000


def find_images(folder: Path) -> list[Path]:
    """Images under `folder` in natural order (2 before 10), without hidden files and archive debris."""
    return natsorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )


def read_photo(file: Path | bytes) -> np.ndarray:
    """The photo as a viewer shows it: upright, 8-bit RGB, black where it is transparent.

    The error gives the cause; the caller knows what to call the file.
    """
    try:
        with Image.open(BytesIO(file) if isinstance(file, bytes) else file, formats=FORMATS) as photo:
            if photo.width * photo.height > MAX_PIXELS:
                raise BarehandError(f"{photo.width} x {photo.height} is over the limit of {MAX_PIXELS:,} pixels")
            ImageOps.exif_transpose(photo, in_place=True)
            return _to_rgb(photo)
    except UnidentifiedImageError as error:
        raise BarehandError(f"not an image in a supported format ({', '.join(FORMATS)})") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise BarehandError(f"unreadable image: {getattr(error, 'strerror', None) or error}") from error


def _to_rgb(photo: Image.Image) -> np.ndarray:
    if photo.mode.startswith("I;16"):  # Pillow's own conversion would clip these to white
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "black"), photo.convert("RGBA"))
    return np.asarray(photo.convert("RGB"))


def encode_png(pixels: np.ndarray) -> bytes:
    return cv2.imencode(".png", _swap_red_and_blue(pixels))[1].tobytes()


def decode_png(png: bytes) -> np.ndarray:
    return _swap_red_and_blue(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED))


def to_bytes(pixels: np.ndarray) -> np.ndarray:
    """Floats in [0, 1] -> uint8."""
    return (np.clip(pixels, 0, 1) * 255 + 0.5).astype(np.uint8)


def _swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
