"""What links a take to its cameras, and that neither file records."""

import re
import tomllib
from dataclasses import dataclass
from itertools import permutations, product
from pathlib import Path

import numpy as np

from barehand.errors import BarehandError
from barehand.store.text import read_text

UNITS = {"m": 1, "cm": 1e-2, "mm": 1e-3}


@dataclass(frozen=True)
class Alignment:
    offset: float = 0  # the take's time at the videos' first frame, in seconds
    unit: str | None = None  # of the calibration; by default millimetres if a camera is over 50 from the origin
    axes: str = "xyz"  # which of the take's axes are the calibration's x, y and z, such as zxy or x-zy
    camera: str | None = None  # by default, the one whose name is in the video's

    def __post_init__(self) -> None:
        if self.axes not in ALL_AXES:
            raise BarehandError(
                f"axes {self.axes!r} should name x, y and z once each, with minus signs if needed: zxy, x-zy"
            )
        if self.unit not in (None, *UNITS) or not isinstance(self.offset, int | float):
            raise BarehandError(f"unit should be one of {', '.join(UNITS)}, and offset a number of seconds")

    @property
    def turn(self) -> np.ndarray:
        """[3, 3] from the take's axes to the calibration's."""
        return np.array(
            [np.eye(3)["xyz".index(axis[-1])] * (-1 if "-" in axis else 1) for axis in re.findall("-?.", self.axes)]
        )


ALL_AXES = [
    "".join(sign + axis for sign, axis in zip(signs, axes, strict=True))
    for signs in product(["", "-"], repeat=3)
    for axes in permutations("xyz")
]


def read_alignment(path: Path) -> Alignment:
    try:
        return Alignment(**tomllib.loads(read_text(path))) if path.exists() else Alignment()
    except (ValueError, TypeError, BarehandError) as error:
        raise BarehandError(f"{path} may set offset, unit, axes and camera: {error}") from error
