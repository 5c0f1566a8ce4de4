"""Random access to a table that is too large for memory."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from barehand.store.shards import Row
from barehand.threads import batched

BATCH_ROWS = 64


class Spool:
    """Rows copied once to a memory-mapped Arrow file. In Parquet, one row would cost its whole row group."""

    def __init__(self, path: Path, schema: pa.Schema, rows: Iterable[Row]) -> None:
        self.path = path
        self.count = 0
        with pa.ipc.new_file(str(path), schema) as writer:
            for batch in batched(rows, BATCH_ROWS):
                writer.write_batch(pa.RecordBatch.from_pylist(batch, schema))
                self.count += len(batch)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Row:
        if not 0 <= index < self.count:
            raise IndexError(index)
        batch, offset = divmod(index, BATCH_ROWS)
        return self._reader.get_batch(batch).slice(offset, 1).to_pylist()[0]

    def __getstate__(self) -> dict[str, object]:
        return {"path": self.path, "count": self.count}  # a worker process maps the file itself

    @cached_property
    def _reader(self) -> pa.RecordBatchFileReader:
        return pa.ipc.open_file(pa.memory_map(str(self.path)))
