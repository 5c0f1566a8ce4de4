"""A published dataset for torch's DataLoader."""

from bisect import bisect_right
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch.utils.data import Dataset

from barehand.hand.skeleton import JOINTS
from barehand.media.images import decode_png
from barehand.release.cache import cached_shards
from barehand.release.registry import Registry
from barehand.release.rows import SCORES

TEXTS = ["id", "source", "licence", "split", "domain", "side"]
# What stands for a label that a row lacks, so that any rows can share a batch.
UNKNOWN = {
    "keypoints": np.zeros((JOINTS, 3)),
    "joints_3d": np.full((JOINTS, 3), np.nan),
    "intrinsics": np.full((3, 3), np.nan),
    **{name: np.nan for name, _ in SCORES},
}
COLUMNS = {"image", "matte", *UNKNOWN, *TEXTS}


def load_dataset(url: str, name: str, version: str | None, split: str | None) -> "Hands":
    registry = Registry(url, name)
    return Hands(cached_shards(registry, registry.find(version).shards(split)))


class Hands(Dataset[dict[str, Any]]):
    """An item has `image` [3, H, W] and `matte` [1, H, W] in uint8, float32 labels and scores, and `TEXTS`."""

    def __init__(self, shards: list[Path]) -> None:
        self.batches: list[tuple[Path, int]] = []
        self.starts = [0]
        for shard in shards:
            reader = _mapped(shard)
            for number in range(reader.num_record_batches):
                self.batches.append((shard, number))
                self.starts.append(self.starts[-1] + len(reader.get_batch(number)))

    def __len__(self) -> int:
        return self.starts[-1]

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        place = bisect_right(self.starts, index) - 1
        shard, number = self.batches[place]
        batch = _mapped(shard).get_batch(number)
        row = {name: batch[name][index - self.starts[place]].as_py() for name in COLUMNS & set(batch.schema.names)}
        pictures = {name: np.atleast_3d(decode_png(row[name]["bytes"])) for name in ("image", "matte")}
        numbers = {name: unknown if row.get(name) is None else row[name] for name, unknown in UNKNOWN.items()}
        return {
            **{name: torch.from_numpy(pixels).permute(2, 0, 1) for name, pixels in pictures.items()},
            **{name: torch.tensor(values, dtype=torch.float32) for name, values in numbers.items()},
            **{name: row[name] or "" for name in TEXTS},
        }


def _mapped(shard: Path) -> pa.RecordBatchFileReader:
    """Without threads, which a DataLoader's forked workers must not use."""
    return pa.ipc.open_file(pa.memory_map(str(shard)), options=pa.ipc.IpcReadOptions(use_threads=False))
