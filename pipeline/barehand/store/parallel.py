"""The one place where shard work is spread over processes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from joblib import Parallel, delayed

from barehand.progress import progress
from barehand.store.shards import is_whole

Job = TypeVar("Job")


def map_shards(
    build: Callable[[Job, Path], object], jobs: Sequence[Job], shards: Sequence[Path], label: str, workers: int = 0
) -> None:
    """Call `build(job, shard)` for each job whose shard is not yet whole.

    `build` writes its shard last, so the shard itself marks the job as done. `workers=0` uses every core.
    """
    calls = [delayed(build)(job, shard) for job, shard in zip(jobs, shards, strict=True) if not is_whole(shard)]
    pool = Parallel(1 if len(calls) < 2 else workers or -1, return_as="generator_unordered")
    with progress(label, len(jobs), "shards", done=len(jobs) - len(calls)) as bar:
        for _ in pool(calls):
            bar.update()


def chunks(count: int, size: int) -> list[range]:
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
