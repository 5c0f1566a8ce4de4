"""A published dataset for torch's DataLoader."""

from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from filelock import FileLock
from torch.utils.data import Dataset

from barehand.hand.skeleton import JOINTS
from barehand.media.images import decode_png
from barehand.release.registry import Registry
from barehand.release.rows import SCORES
from barehand.store.files import cache_folder, remove_partials
from barehand.store.shards import open_shard

TEXTS = ["id", "source", "licence", "split", "domain", "side"]
# What stands for a label that a row lacks, so that any rows can share a batch.
UNKNOWN = {
    "keypoints": np.zeros((JOINTS, 3)),
    "joints_3d": np.full((JOINTS, 3), np.nan),
    "intrinsics": np.full((3, 3), np.nan),
    **{name: np.nan for name, _ in SCORES},
}


def load_dataset(url: str, name: str, version: str | None, split: str | None) -> "Hands":
    registry = Registry(url, name)
    # Named by content, so that versions share what did not change.
    shards = [replace(shard, path=f"{shard.sha256}.parquet") for shard in registry.find(version).shards(split)]
    folder = cache_folder() / "datasets" / name
    with FileLock(f"{folder}.lock"):  # every rank of a training job calls this at once
        remove_partials(folder)
        registry.fetch(shards, folder)
    return Hands([folder / shard.path for shard in shards])


class Hands(Dataset[dict[str, Any]]):
    """An item has `image` [3, H, W] and `matte` [1, H, W] in uint8, float32 labels and scores, and `TEXTS`."""

    def __init__(self, shards: list[Path]) -> None:
        layouts = {shard: open_shard(shard).metadata for shard in shards}
        self.groups = [(shard, group) for shard, layout in layouts.items() for group in range(layout.num_row_groups)]
        self.starts = [0, *accumulate(layouts[shard].row_group(group).num_rows for shard, group in self.groups)]

    def __len__(self) -> int:
        return self.starts[-1]

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        place = bisect_right(self.starts, index) - 1
        (row,) = _row_group(*self.groups[place]).slice(index - self.starts[place], 1).to_pylist()
        pictures = {name: np.atleast_3d(decode_png(row[name]["bytes"])) for name in ("image", "matte")}
        numbers = {name: unknown if row.get(name) is None else row[name] for name, unknown in UNKNOWN.items()}
        return {
            **{name: torch.from_numpy(pixels).permute(2, 0, 1) for name, pixels in pictures.items()},
            **{name: torch.tensor(values, dtype=torch.float32) for name, values in numbers.items()},
            **{name: row[name] or "" for name in TEXTS},
        }


@lru_cache(maxsize=1)
def _row_group(shard: Path, group: int) -> pa.Table:
    """Without threads, which a DataLoader's forked workers must not use."""
    return open_shard(shard).read_row_group(group, ["image", "matte", *UNKNOWN, *TEXTS], use_threads=False)
