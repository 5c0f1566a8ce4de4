"""Qualisys Track Manager's TSV, in millimetres."""

import numpy as np

from barehand.mocap.take import Take, coordinates, frame_times, row_starting, to_metres
from barehand.store.text import is_number


def read(rows: list[list[str]]) -> Take | None:
    if (start := row_starting(rows, "marker_names")) is None:
        return None
    header = {row[0].upper(): row[1:] for row in rows[:start]}
    names, rate = [name for name in rows[start][1:] if name], header["FREQUENCY"][0]
    data = [row for row in rows[start + 1 :] if any(map(is_number, row))]
    # Frame and time columns are optional. Only the width of the rows tells, less any empty cells at their ends.
    width = max((max(index for index, cell in enumerate(row) if cell) + 1 for row in data), default=0)
    if (first := width % 3) == 1 or width > first + 3 * len(names):
        raise ValueError(f"its rows have {width} cells, which does not suit {len(names)} markers")
    positions = coordinates(data, list(range(first, first + 3 * len(names), 3)), width) * to_metres("mm")
    positions[(positions == 0).all(axis=2)] = np.nan
    if not is_number(rate) and not first:
        raise ValueError(f"its frequency is {rate} and it has no time column")
    times = np.array([row[1] for row in data], float) if not is_number(rate) else None
    frames = data if first else [[str(number + 1)] for number in range(len(data))]
    return Take(names, frame_times(frames, rate, first_frame=1) if times is None else times, positions)
