"""Pictures of objects on a transparent background."""

from pathlib import Path

import numpy as np
from PIL import ImageOps

from barehand.errors import BarehandError
from barehand.media.images import IMAGE_SUFFIXES, encode_png
from barehand.media.photo import opened
from barehand.progress import counted
from barehand.store.tree import find_files

CUTOUT_SIDE = 192  # pixels, at most


def convert_cutouts(folder: Path, out: Path) -> None:
    """Write each picture without its transparent border, and no larger than training needs."""
    if not (files := find_files(folder, IMAGE_SUFFIXES)):
        raise BarehandError(f"{folder} has no pictures of objects")
    out.mkdir(parents=True, exist_ok=True)
    for index, file in enumerate(counted(files, "objects", "pictures", len(files))):
        try:
            with opened(file) as stored:
                picture = ImageOps.exif_transpose(stored).convert("RGBA")
        except BarehandError as error:
            raise BarehandError(f"{file}: {error}") from error
        if np.ptp(picture.getchannel("A").getextrema()) < 128:
            raise BarehandError(f"{file} should show an opaque object on a transparent background")
        picture = picture.crop(picture.getbbox())
        picture.thumbnail((CUTOUT_SIDE, CUTOUT_SIDE))
        (out / f"{index:06d}.png").write_bytes(encode_png(np.asarray(picture)))
