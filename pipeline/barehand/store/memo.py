"""A disk cache that keeps a frozen network from running twice on the same input."""

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np


def memoised(database: Path, compute: Callable[[np.ndarray], np.ndarray], batch: np.ndarray) -> np.ndarray:
    """`compute(batch)`, run only on the items whose content `database` has not seen."""
    keys = [hashlib.sha256(repr(item.shape).encode() + item.tobytes()).digest() for item in batch]
    database.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, npy BLOB)")
        query = f"SELECT key, npy FROM results WHERE key IN ({','.join('?' * len(keys))})"
        known = dict(db.execute(query, keys))
        missing = {key: index for index, key in enumerate(keys) if key not in known}
        if missing:
            results = compute(batch[list(missing.values())])
            fresh = {key: _to_npy(result) for key, result in zip(missing, results, strict=True)}
            db.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", fresh.items())
            known |= fresh
    return np.stack([np.load(BytesIO(known[key])) for key in keys])


def _to_npy(array: np.ndarray) -> bytes:
    buffer = BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()
