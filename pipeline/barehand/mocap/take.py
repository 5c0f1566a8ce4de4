from dataclasses import dataclass
from functools import cached_property

import numpy as np

METRES = {
    "mm": 1e-3,
    "millimeters": 1e-3,
    "millimetres": 1e-3,
    "cm": 1e-2,
    "centimeters": 1e-2,
    "m": 1,
    "meters": 1,
    "metres": 1,
}
GAP_WORDS = {"", "nan", "null", "n/a", "na"}
MAX_GAP_SECONDS = 0.1


@dataclass(frozen=True)
class Take:
    names: list[str]
    times: np.ndarray  # [T] seconds since the capture's first frame, even if the take was trimmed
    positions: np.ndarray  # [T, M, 3] metres; NaN in a gap

    def __post_init__(self) -> None:
        if not len(self.times) or not self.names:
            raise ValueError("it has no frames or no markers")
        if not (np.diff(self.times) > 0).all():
            raise ValueError("its frame numbers do not ascend")

    def at(self, times: np.ndarray) -> np.ndarray:
        """[N, M, 3], interpolated between two valid neighbours that are close in time, and NaN elsewhere."""
        result = np.full((len(times), *self.positions.shape[1:]), np.nan)
        for marker, (known, track) in enumerate(self._tracks):
            before, after = known[np.searchsorted(known, times + 1e-4) - 1], known[np.searchsorted(known, times - 1e-4)]
            if (is_covered := after - before <= self._longest_gap).any():
                result[is_covered, marker] = np.transpose(
                    [np.interp(times[is_covered], known[1:-1], axis) for axis in track]
                )
        return result

    @cached_property
    def _tracks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each marker: the times at which it is seen, between two infinities, and where it is then, [3, n]."""
        valid = np.isfinite(self.positions).all(axis=2).T
        return [
            (np.concatenate([[-np.inf], self.times[seen], [np.inf]]), self.positions[seen, marker].T.copy())
            for marker, seen in enumerate(valid)
        ]

    @cached_property
    def _longest_gap(self) -> float:
        return max(MAX_GAP_SECONDS, 1.5 * np.diff(self.times).min(initial=1))


def to_metres(unit: str) -> float:
    if unit.strip().lower() not in METRES:
        raise ValueError(f"its unit of length is {unit!r}, not mm, cm or m")
    return METRES[unit.strip().lower()]


def frame_times(rows: list[list[str]], rate: str, first_frame: int) -> np.ndarray:
    if not float(rate) > 0:
        raise ValueError(f"its frame rate is {rate}")
    return (np.array([row[0] for row in rows], float) - first_frame) / float(rate)


def coordinates(rows: list[list[str]], starts: list[int], width: int) -> np.ndarray:
    """[T, M, 3] from each marker's three columns. Empty cells, and missing ones at a row's end, are gaps."""
    if long_row := next((row for row in rows if any(row[width:])), None):
        raise ValueError(f"the row of frame {long_row[0]} has more cells than the header")
    columns = [start + axis for start in starts for axis in range(3)]
    cells = [[row[column] if column < len(row) else "" for column in columns] for row in rows]
    values = [[np.nan if cell.lower() in GAP_WORDS else float(cell) for cell in row] for row in cells]
    return np.array(values, float).reshape(len(rows), len(starts), 3)


def row_starting(rows: list[list[str]], word: str) -> int | None:
    return next((index for index, row in enumerate(rows) if row[0].lower() == word), None)
