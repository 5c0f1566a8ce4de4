"""Published shards in the user's cache, as Arrow files. In Parquet, one row would cost its whole row group.

A file is named `SHARD-OWN.arrow` by two SHA-256s: its shard's, so that versions share it, and its own, to verify it by.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from barehand.progress import counted
from barehand.release.manifest import File
from barehand.release.registry import Registry
from barehand.store.files import cache_folder, remove_partials, sha256
from barehand.store.shards import open_shard, read_groups


def cached_shards(registry: Registry, shards: list[File]) -> list[Path]:
    folder = cache_folder() / "datasets" / registry.name
    # Every rank of a training job calls this at once.
    with FileLock(f"{folder}.lock"), ThreadPoolExecutor() as pool:
        remove_partials(folder)
        distinct = {shard.sha256: replace(shard, path=f"{shard.sha256}.parquet") for shard in shards}
        kept = [path for path in folder.glob("*.arrow") if _shard_of(path) in distinct]
        files = {_shard_of(path): path for path in compress(kept, pool.map(_is_intact, kept))}
        for damaged in set(kept) - set(files.values()):
            damaged.unlink()
        if missing := [shard for digest, shard in distinct.items() if digest not in files]:
            registry.fetch(missing, folder)
            converted = counted(pool.map(partial(_converted, folder), missing), "unpacking", "files", len(missing))
            files |= {_shard_of(path): path for path in converted}
    return [files[shard.sha256] for shard in shards]


def _shard_of(arrow: Path) -> str:
    return arrow.stem.partition("-")[0]


def _is_intact(arrow: Path) -> bool:
    return arrow.stem.endswith(sha256(arrow))


def _converted(folder: Path, shard: File) -> Path:
    parquet, draft = folder / shard.path, folder / f"{shard.sha256}.draft"
    with pa.ipc.new_file(str(draft), open_shard(parquet).schema_arrow) as writer:
        for group in read_groups([parquet]):
            writer.write_table(group)
    arrow = draft.replace(folder / f"{shard.sha256}-{sha256(draft)}.arrow")
    parquet.unlink()
    return arrow
