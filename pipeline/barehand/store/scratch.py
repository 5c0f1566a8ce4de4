"""Long work that survives being killed.

DVC deletes a stage's outputs before it runs the stage, so partial work has to live elsewhere.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def resumable(out: Path, attempts: Path, fingerprint: str) -> Iterator[Path]:
    """Yield where to build `out`, a file or a folder, and move it into place once the block succeeds.

    What an earlier attempt with the same fingerprint built is still there; other attempts are deleted.
    The yielded path's parent is free for checkpoints and other files that do not belong in `out`.
    """
    scratch = attempts / fingerprint
    for stale in set(attempts.glob("*")) - {scratch}:
        shutil.rmtree(stale)
    scratch.mkdir(parents=True, exist_ok=True)
    built = scratch / "out"
    yield built
    for leftover in built.rglob(".*.partial"):
        leftover.unlink()
    out.parent.mkdir(parents=True, exist_ok=True)
    if out.is_dir():
        shutil.rmtree(out)
    shutil.move(built, out)
    shutil.rmtree(attempts)
