"""Prior maps on disk: Numba against pyrender, side by side, with the same posing, writer and workers.

python benchmarks/render.py [NUMBA_COUNT]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from barehand.config import Backend, Priors
from barehand.hand.open_hand import open_hand_folder
from barehand.metrics.paired import iou
from barehand.render.maps import Maps, normal_error_degrees
from barehand.render.priors import Studio, render_priors
from barehand.store.shards import read_rows, shards_in

TWO_SHARDS = 2000  # one for each of two workers


def rate(backend: Backend, count: int, out: Path) -> float:
    start = time.perf_counter()
    render_priors(Studio(open_hand_folder(), size=256, margin=1.5, seed=0), Priors(count, backend), out)
    return count / (time.perf_counter() - start)


def main(count: int, scratch: Path) -> None:
    rate("numba", TWO_SHARDS, scratch / "warm-up")  # starts the workers, which both backends then reuse
    slow, fast = rate("pyrender", TWO_SHARDS, scratch / "pyrender"), rate("numba", count, scratch / "numba")
    print(f"numba {fast:.0f} hands/s, pyrender {slow:.1f} hands/s: {fast / slow:.1f} times as fast")

    tables = (map(Maps.from_row, read_rows(shards_in(scratch / backend))) for backend in ("numba", "pyrender"))
    overlaps, errors = np.transpose(
        [
            (iou(a.mask, b.mask), np.median(normal_error_degrees(a.normal[a.mask & b.mask], b.normal[a.mask & b.mask])))
            for a, b in zip(*tables, strict=False)
        ]
    )
    print(
        f"worst of {len(errors)} hands: mask IoU {overlaps.min():.4f}, median normal error {errors.max():.2f} degrees"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000, Path(scratch))
