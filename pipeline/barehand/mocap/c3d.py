"""C3D, through ezc3d."""

from pathlib import Path

import numpy as np

from barehand.mocap.take import Take, to_metres
from barehand.store.text import checked_size

COMPUTED = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")
MAGIC = 0x50


def read(path: Path) -> Take:
    import ezc3d  # slow to import

    with checked_size(path).open("rb") as file:
        if len(header := file.read(1024)) < 1024 or header[1] != MAGIC:
            raise ValueError("it does not start as a C3D file does")
    try:
        c3d = ezc3d.c3d(str(path))
    except (OSError, RuntimeError) as error:
        raise ValueError(error) from error
    point = c3d["parameters"]["POINT"]
    positions = c3d["data"]["points"][:3].T * to_metres("".join(point["UNITS"]["value"]))
    positions[c3d["data"]["meta_points"]["residuals"][0].T < 0] = np.nan

    # A list holds 255 names at most; more go on in LABELS2 and so on.
    names = [name.strip() for key in sorted(point) if key.startswith("LABELS") for name in point[key]["value"]]
    computed = {name.strip() for kind in COMPUTED if kind in point for name in point[kind]["value"]}
    markers = [index for index, name in enumerate(names[: positions.shape[1]]) if name not in computed]
    frames = c3d["header"]["points"]["first_frame"] + np.arange(len(positions))
    return Take([names[index] for index in markers], frames / point["RATE"]["value"][0], positions[:, markers])
