"""The one record that goes from every reader to every export."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa

from barehand.config import STRUCTURES
from barehand.hand.mesh import ManoParameters
from barehand.hand.skeleton import skeleton_mask
from barehand.media.images import decode_png
from barehand.store.shards import Row

# A reader names files; from the crops onwards a picture is the bytes of a PNG.
Picture = Path | bytes
COLOUR_PICTURES = ("image", "twin", *STRUCTURES)
MASK_PICTURES = ("mask", "cover", "inside", "matte")
PICTURES = COLOUR_PICTURES + MASK_PICTURES
MATRICES = ("keypoints", "joints_3d", "intrinsics", "affine")


@dataclass(frozen=True)
class Sample:
    """One hand in one image. What is not known is None."""

    id: str  # stable, and unique across sources
    source: str
    image: Picture
    subject: str | None = None
    sequence: str | None = None
    frame: int = 0  # the place in its sequence, or in the source's order of files
    side: str | None = None
    keypoints: np.ndarray | None = None  # [21, 3], see hand.skeleton
    joints_3d: np.ndarray | None = None  # [21, 3] metres, OpenCV's camera axes
    intrinsics: np.ndarray | None = None  # [3, 3], of this image
    mano: ManoParameters | None = None
    photo_size: tuple[int, int] | None = None  # width and height of the photo that was labelled
    affine: np.ndarray | None = None  # [2, 3] from this crop's pixels to that photo's
    mask: Picture | None = None  # the hand's silhouette, with whatever of it is hidden
    cover: Picture | None = None  # the pixels that markers or objects cover
    inside: Picture | None = None  # the pixels that lie in the photo; None when all do
    twin: Picture | None = None  # the same image with a bare hand
    normal: Picture | None = None  # the bare hand's structure, as `Maps.pictures` draws it
    depth: Picture | None = None
    iuv: Picture | None = None
    matte: Picture | None = None  # what a translator replaced

    def pixels(self, picture: str) -> np.ndarray | None:
        """One of a crop's pictures, decoded."""
        png = getattr(self, picture)
        return None if png is None else decode_png(png)

    def decoded_image(self) -> np.ndarray:
        return decode_png(cast(bytes, self.image))

    def silhouette(self, size: int) -> np.ndarray | None:
        """A crop's mask; failing that, one drawn from its skeleton; failing that, None."""
        if self.mask is None and self.keypoints is not None:
            return skeleton_mask(self.keypoints, size)
        return self.pixels("mask")

    def to_row(self) -> Row:
        row = dict(vars(self))
        return row | {name: row[name].tolist() for name in MATRICES if row[name] is not None}

    @classmethod
    def from_row(cls, row: Row) -> "Sample":
        values: Row = {field.name: row[field.name] for field in fields(cls) if row.get(field.name) is not None}
        values.update({name: np.array(values[name]) for name in MATRICES if name in values})
        return cls(**values)


class Reject(NamedTuple):
    id: str
    file: str  # relative to its source
    reason: str


MANO_FIELDS = [
    *((name, pa.list_(pa.float64())) for name in ("pose", "shape", "translation")),
    *((name, pa.bool_()) for name in ("pca", "flat_hand_mean")),
]
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("id", "source", "subject", "sequence", "side")),
        ("frame", pa.int64()),
        ("photo_size", pa.list_(pa.int32())),
        *((name, pa.list_(pa.list_(pa.float64()))) for name in MATRICES),
        ("mano", pa.struct(MANO_FIELDS)),
        *((name, pa.binary()) for name in PICTURES),
    ]
)
REJECT_SCHEMA = pa.schema([(name, pa.string()) for name in Reject._fields])
