"""Structure maps: what they hold, and how tables store them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from barehand.media.images import to_bytes
from barehand.store.shards import Row

DEPTH_UNITS_PER_METRE = 10_000
DEPTH_RANGE_METRES = 0.25
PARTS = 16
MAP_COLUMNS = [("size", pa.int32()), ("normal", pa.binary()), ("depth", pa.binary()), ("iuv", pa.binary())]
_ZSTD = pa.Codec("zstd", compression_level=1)


class Surface(NamedTuple):
    """A labelled mesh in camera axes."""

    vertices: np.ndarray  # [V, 3] float32 metres
    faces: np.ndarray  # [F, 3] int32
    uv: np.ndarray  # [F, 3, 2] float32
    parts: np.ndarray  # [F] uint8, from 1


class Maps(NamedTuple):
    """All three are 0 off the hand."""

    normal: np.ndarray  # [S, S, 3] uint8: (n + 1) / 2 with x right, y up and z towards the camera
    depth: np.ndarray  # [S, S] uint16, tenths of a millimetre
    iuv: np.ndarray  # [S, S, 3] uint8: part (MANO's joint + 1), then u and v

    @property
    def mask(self) -> np.ndarray:
        return self.depth > 0

    def to_row(self) -> Row:
        blobs = {name: _ZSTD.compress(array, asbytes=True) for name, array in self._asdict().items()}
        return {"size": len(self.depth), **blobs}

    @classmethod
    def from_row(cls, row: Row) -> "Maps":
        size = row["size"]

        def unpack(name: str, dtype: str, *channels: int) -> np.ndarray:
            array = np.empty((size, size, *channels), dtype)
            return np.frombuffer(_ZSTD.decompress(row[name], array.nbytes), dtype).reshape(array.shape)

        return cls(unpack("normal", "u1", 3), unpack("depth", "<u2"), unpack("iuv", "u1", 3))

    def pictures(self) -> dict[str, np.ndarray]:
        """The maps as 8-bit RGB, for networks and for the eye.

        One view does not tell distance, so depth is relative: brightest at the hand's nearest point.
        """
        behind = (self.depth - self.depth[self.mask].min(initial=2**16 - 1).astype(float)) / DEPTH_UNITS_PER_METRE
        nearness = to_bytes(np.maximum(1 - behind / DEPTH_RANGE_METRES, 0.2) * self.mask)
        parts_spread_out = self.iuv * np.array([255 // PARTS, 1, 1], np.uint8)
        return {"normal": self.normal, "depth": np.dstack([nearness] * 3), "iuv": parts_spread_out}


def normal_error_degrees(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle at each pixel between two 8-bit normal maps [..., 3]."""
    u, v = a / 127.5 - 1, b / 127.5 - 1
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(u, v), axis=-1), (u * v).sum(axis=-1)))
