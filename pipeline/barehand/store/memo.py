"""A disk cache that keeps a frozen network from running twice on the same input."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np

from barehand.errors import BarehandError


def memoised(database: Path, compute: Callable[[np.ndarray], np.ndarray], batch: np.ndarray) -> np.ndarray:
    """`compute(batch)`, run only on the items whose content `database` has not seen, or holds damaged."""
    try:
        return _through(database, compute, batch)
    except sqlite3.DatabaseError as error:
        raise BarehandError(f"cannot use the cache {database}: {error}. Deleting it costs only time") from error


def _through(database: Path, compute: Callable[[np.ndarray], np.ndarray], batch: np.ndarray) -> np.ndarray:
    keys = [hashlib.sha256(repr(item.shape).encode() + item.tobytes()).digest() for item in batch]
    database.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, npy BLOB)")
        query = f"SELECT key, npy FROM results WHERE key IN ({','.join('?' * len(keys))})"
        known = {key: npy for key, npy in db.execute(query, keys) if _signed(npy[:-4]) == npy}
        missing = {key: index for index, key in enumerate(keys) if key not in known}
        if missing:
            results = compute(batch[list(missing.values())])
            fresh = {key: _signed(_to_npy(result)) for key, result in zip(missing, results, strict=True)}
            db.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", fresh.items())
            known |= fresh
    return np.stack([np.load(BytesIO(known[key])) for key in keys])


def _signed(content: bytes) -> bytes:
    """SQLite has no checksums of its own. NumPy does not read past an array's end."""
    return content + zlib.crc32(content).to_bytes(4)


def _to_npy(array: np.ndarray) -> bytes:
    buffer = BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()
