"""Laying a published version out in a folder: as it was published, or as an export."""

import shutil
from dataclasses import replace
from pathlib import Path

from barehand.errors import BarehandError
from barehand.release.exports import checked_format
from barehand.release.manifest import (
    CARD,
    MANIFEST,
    PARQUET,
    Manifest,
    Pulled,
    problems,
    read_manifest,
    unlisted_shards,
)
from barehand.release.registry import Registry
from barehand.store.files import remove_partials

SHARDS = ".shards"  # where an export's shards wait to be converted


def pull(registry: Registry, version: Manifest, out: Path, layout: str = PARQUET, split: str | None = None) -> Manifest:
    """Fetch one split, or all, beside those that `out` already has. Repeating it resumes or repairs."""
    checked_format(layout)
    if split is not None and split not in version.rows:
        raise BarehandError(f"{registry.name} has no split {split}; it has {', '.join(version.rows)}")
    earlier = _earlier_pull(out, version, layout)
    rows = {name: count for name, count in version.rows.items() if split in (None, name) or name in earlier.rows}
    files = [file for file in version.files if file.split is None or file.split in rows]
    if earlier.rows:
        remove_partials(out)

    def record(pulled: Pulled) -> Manifest:
        manifest = replace(version, pulled=pulled)
        manifest.write_to(out)
        return manifest

    # The manifest comes first, so that an interrupted pull can be told from a stranger's folder.
    if layout == PARQUET:
        manifest = record(Pulled(layout, rows, files))
        registry.fetch(files, out)
        return manifest

    if earlier.rows.keys() != rows.keys() or problems(out, earlier):
        from barehand.release.exports.writing import write_export  # NumPy and Arrow are slow to import

        record(Pulled(layout, rows, []))
        card = [file for file in files if file.path == CARD]
        registry.fetch(card, out)
        registry.fetch([file for file in files if file.split], out / SHARDS)
        shards = {name: [out / SHARDS / file.path for file in version.shards(name)] for name in rows}
        written, exported = write_export(layout, shards, out)
        earlier = Pulled(layout, exported, card + written)
    manifest = record(earlier)
    shutil.rmtree(out / SHARDS, ignore_errors=True)
    return manifest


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
