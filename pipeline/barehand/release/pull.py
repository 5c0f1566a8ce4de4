"""Laying a published version out in a folder: as it was published, or as an export."""

import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from barehand.errors import BarehandError
from barehand.release.exports import check_format
from barehand.release.manifest import (
    CARD,
    MANIFEST,
    PARQUET,
    File,
    Manifest,
    Pulled,
    problems,
    read_manifest,
    unlisted_shards,
)
from barehand.release.registry import Registry
from barehand.store.files import remove_partials

SHARDS = ".barehand-shards"  # where an export's shards wait to be converted


def pull(registry: Registry, version: Manifest, out: Path, layout: str = PARQUET, split: str | None = None) -> Manifest:
    """Fetch one split, or all, beside those that `out` already has. Repeating it resumes or repairs."""
    check_format(layout)
    pulled = _earlier_pull(out, version, layout)
    splits = {shard.split for shard in version.shards(split)} | pulled.rows.keys()
    if pulled.rows:
        remove_partials(out)
    if pulled.rows.keys() != splits or problems(out, pulled):
        rows = {name: count for name, count in version.rows.items() if name in splits}
        # The manifest comes first, so that an interrupted pull can be told from a stranger's folder.
        replace(version, pulled=Pulled(layout, rows, [])).write_to(out)
        lay_out = _table if layout == PARQUET else partial(_export, layout)
        pulled = lay_out(registry, version, rows, out)
    manifest = replace(version, pulled=pulled)
    manifest.write_to(out)
    shutil.rmtree(out / SHARDS, ignore_errors=True)
    return manifest


def _table(registry: Registry, version: Manifest, rows: dict[str, int], out: Path) -> Pulled:
    files = [file for file in version.files if file.split is None or file.split in rows]
    registry.fetch(files, out)
    if absent := version.rows.keys() - rows.keys():
        # Hugging Face refuses a folder that lacks a split which the card's header lists.
        entry = rf"(?m)^  - {{split: ({'|'.join(absent)}),.*\n"
        (out / CARD).write_bytes(re.sub(entry.encode(), b"", (out / CARD).read_bytes()))
        files = [File.of(out, CARD) if file.path == CARD else file for file in files]
    return Pulled(PARQUET, rows, files)


def _export(layout: str, registry: Registry, version: Manifest, rows: dict[str, int], out: Path) -> Pulled:
    from barehand.release.exports.writing import write_export  # NumPy and Arrow are slow to import

    card = [file for file in version.files if file.path == CARD]
    registry.fetch(card, out)
    registry.fetch([file for file in version.files if file.split in rows], out / SHARDS)
    shards = {split: [out / SHARDS / shard.path for shard in version.shards(split)] for split in rows}
    files, exported = write_export(layout, shards, out)
    return Pulled(layout, exported, card + files)


def _earlier_pull(out: Path, version: Manifest, layout: str) -> Pulled:
    """A pull may finish, repair or extend one of the same version and format, but never replaces anything else."""
    if (out / MANIFEST).exists():
        manifest = read_manifest(out)
        earlier = manifest.held
        is_free = manifest.files == version.files and earlier.format == layout
    else:
        earlier = Pulled(layout, {}, [])
        # An export's file names are not known yet, so it needs the whole folder.
        in_the_way = [out / file.path for file in version.files] if layout == PARQUET else out.glob("[!.]*")
        is_free = not out.is_file() and not any(path.exists() for path in in_the_way)
    if not is_free or unlisted_shards(out, version.files):
        raise BarehandError(f"{out} already holds other data; pull into a new folder")
    return earlier
