"""Running an export over verified shards."""

import hashlib
from collections.abc import Iterator, Mapping
from importlib import import_module
from itertools import chain
from pathlib import Path

from barehand.errors import BarehandError
from barehand.progress import notice, progress
from barehand.release.exports.hand import Hand
from barehand.release.manifest import File
from barehand.release.rows import sample_from
from barehand.store.shards import count_rows, read_rows


def write_export(name: str, shards: Mapping[str, list[Path]], out: Path) -> tuple[list[File], dict[str, int]]:
    """The files that were written, and how many rows of each split they hold."""
    export = import_module(f"{__package__}.{name}")
    total, rows = count_rows(chain(*shards.values())), dict.fromkeys(shards, 0)

    def hands(split: str) -> Iterator[Hand]:
        for row in read_rows(shards[split]):
            bar.update()
            hand = Hand(sample_from(row), row["licence"])
            if all(map(hand.has, export.NEEDS)):
                rows[split] += 1
                yield hand

    with progress(f"writing {name}", total, "rows") as bar:
        files = [_write(out, *file) for file in export.files({split: hands(split) for split in shards})]
    needs, left_out = f"{name} needs {' and '.join(export.NEEDS)}", total - sum(rows.values())
    if left_out == total:
        raise BarehandError(f"{needs}, which none of the {total:,} rows has; pull another format into a new folder")
    if left_out:
        notice(f"{needs}, so {left_out:,} of {total:,} rows were left out.")
    return files, rows


def _write(out: Path, path: str, content: bytes) -> File:
    """Not atomic: until the manifest lists it, no file of an export counts as written."""
    file = File(path, hashlib.sha256(content).hexdigest(), len(content))  # refuses a path that leads out
    (out / path).parent.mkdir(parents=True, exist_ok=True)
    (out / path).write_bytes(content)
    return file
