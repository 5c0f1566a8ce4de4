"""Damage in DVC's cache, which DVC does not notice."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from dvc.fs import localfs
from dvc_data.hashfile.hash import file_md5, hash_file
from dvc_data.hashfile.state import State

from barehand.errors import BarehandError
from barehand.stages.job import SCRATCH


def require_intact(repo: Any, inputs: Sequence[Path]) -> None:
    """DVC trusts its cache: what it copies from there gets the hash that it should have, unread.

    So each file that a stage made is read here, once for each time that it is written.
    """
    cache = repo.cache.local
    for listing in Path(cache.path).glob("*/*.dir"):
        if _belies_its_name(listing):
            raise BarehandError(f"{listing} is damaged. Delete it and data/, then run `dvc pull` or `dvc repro`")

    damaged = []
    with closing(State(repo.root_dir, str(SCRATCH / "hashes"))) as measured:
        for file in _made_files(repo, inputs):
            _, trusted = repo.state.get(str(file), localfs)
            if trusted and trusted.value != hash_file(str(file), localfs, trusted.name, measured)[1].value:
                damaged.append(str(file.relative_to(repo.root_dir)))
                file.unlink()
                if (cached := Path(cache.oid_to_path(trusted.value))).exists() and _belies_its_name(cached):
                    cached.unlink()
    if damaged:
        raise BarehandError(
            f"found and deleted a damaged copy of {', '.join(damaged)}. "
            "`dvc pull` fetches it again, and `dvc repro` makes it again"
        )


def _belies_its_name(cached: Path) -> bool:
    return file_md5(str(cached), localfs) != cached.parent.name + cached.stem


def _made_files(repo: Any, inputs: Sequence[Path]) -> Iterator[Path]:
    outs = [Path(out.fs_path) for out in repo.index.outs if out.stage.cmd and out.use_cache]
    for path in map(Path.absolute, inputs):
        for out in outs:
            if out.is_relative_to(path):
                yield from filter(Path.is_file, [out, *out.rglob("*")])
