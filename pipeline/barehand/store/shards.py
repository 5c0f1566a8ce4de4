"""Tables as folders of Parquet shards."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from barehand.errors import BarehandError
from barehand.store.files import atomic

Row = dict[str, Any]

FORMAT_VERSION = 1
FORMAT_KEY = b"barehand.format"
ROW_GROUP_BYTES = 4 * 2**20
ROW_GROUP_ROWS = 4096


def rows_per_shard(image_size: int) -> int:
    """Keeps a shard of images near 128 MB, and small sets in enough shards to share among workers."""
    return max(1, min(1000, 1000 * 256**2 // image_size**2))


def shard_paths(folder: Path, count: int) -> list[Path]:
    return [folder / f"part-{index:05d}.parquet" for index in range(count)]


def shards_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.parquet"))


def write_shard(path: Path, schema: pa.Schema, rows: Iterable[Row]) -> int:
    """Stream rows to one file, which appears only when whole. Returns the number of rows."""
    schema = schema.with_metadata({**(schema.metadata or {}), FORMAT_KEY: str(FORMAT_VERSION)})
    count = 0
    # Nearly all bytes are pictures, which are already compressed or packed.
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with atomic(path) as partial, pq.ParquetWriter(partial, schema, write_page_checksum=True, **options) as writer:
        for group in _row_groups(rows):
            writer.write_table(pa.Table.from_pylist(group, schema))
            count += len(group)
    return count


def open_shard(path: Path) -> pq.ParquetFile:
    try:
        shard = pq.ParquetFile(path, page_checksum_verification=True)
    except (OSError, pa.ArrowInvalid) as error:
        raise BarehandError(f"{path} is not a whole Parquet file: {error}") from error
    version = int((shard.schema_arrow.metadata or {}).get(FORMAT_KEY, FORMAT_VERSION))
    if version > FORMAT_VERSION:
        raise BarehandError(f"{path} has format {version}; upgrade barehand, which reads {FORMAT_VERSION}")
    return shard


def is_whole(path: Path) -> bool:
    try:
        deque(read_groups([path]), maxlen=0)
    except BarehandError:
        return False
    return True


def count_rows(shards: Iterable[Path]) -> int:
    return sum(open_shard(path).metadata.num_rows for path in shards)


def read_groups(shards: Iterable[Path], columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """One row group at a time, so that memory does not grow with the table."""
    for path in shards:
        shard = open_shard(path)
        for group in range(shard.num_row_groups):
            try:
                yield shard.read_row_group(group, columns)
            except (OSError, pa.ArrowException) as error:
                raise BarehandError(f"{path} is damaged: {error}") from error


def read_rows(shards: Iterable[Path], columns: Sequence[str] | None = None) -> Iterator[Row]:
    for group in read_groups(shards, columns):
        yield from group.to_pylist()


def _row_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group: list[Row] = []
    size = 0
    for row in rows:
        group.append(row)
        size += _bytes_in(row)
        if size >= ROW_GROUP_BYTES or len(group) == ROW_GROUP_ROWS:
            yield group
            group, size = [], 0
    if group:
        yield group


def _bytes_in(value: object) -> int:
    if isinstance(value, dict):
        return sum(map(_bytes_in, value.values()))
    return len(value) if isinstance(value, bytes) else 0
