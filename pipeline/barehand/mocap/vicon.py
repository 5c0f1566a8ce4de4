"""The Trajectories section of a Vicon Nexus CSV."""

from itertools import takewhile

import numpy as np

from barehand.mocap.take import Take, coordinates, frame_times, row_starting, to_metres
from barehand.store.text import is_number


def read(rows: list[list[str]]) -> Take | None:
    if (start := row_starting(rows, "trajectories")) is None:
        return None
    rate, names, axes, units = rows[start + 1 : start + 5]
    data = list(takewhile(lambda row: is_number(row[0]), rows[start + 5 :]))
    following = rows[start + 5 + len(data) :]
    if following and any(map(is_number, following[0])):
        raise ValueError(f"{following[0][0]!r} is not a frame number")
    columns = [
        column for column, axis in enumerate(axes) if axis.upper() == "X" and column < len(names) and names[column]
    ]
    positions = (
        coordinates(data, columns, len(axes)) * np.array([to_metres(units[column]) for column in columns])[:, None]
    )
    return Take([names[column] for column in columns], frame_times(data, rate[0], first_frame=1), positions)
