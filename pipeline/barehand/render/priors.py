"""The bare structure prior (§3.1): maps of many poses, shapes and cameras."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from barehand.config import Priors
from barehand.hand.camera import project
from barehand.hand.model import load_hands
from barehand.hand.views import View, sample_views
from barehand.media.images import encode_png
from barehand.media.sheets import contact_sheet
from barehand.render import numba_backend, pyrender_backend
from barehand.render.maps import MAP_COLUMNS, Maps, Surface
from barehand.seeds import rng_for
from barehand.store.parallel import chunks, map_shards
from barehand.store.shards import Row, read_rows, rows_per_shard, shards_in, write_shard

BACKENDS: dict[str, Callable[[Surface, np.ndarray, int], Maps]] = {
    "numba": numba_backend.render_maps,
    "pyrender": pyrender_backend.render_maps,
}
SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("side", pa.string()),
        ("family", pa.string()),
        ("keypoints", pa.list_(pa.float32())),
        ("joints_3d", pa.list_(pa.float32())),
        ("intrinsics", pa.list_(pa.float32())),
        *MAP_COLUMNS,
    ]
)
POSED_AT_ONCE = 125


@dataclass(frozen=True)
class Studio:
    """What every render of a run shares."""

    hands: Path
    size: int
    margin: float
    seed: int


def render_priors(studio: Studio, settings: Priors, out: Path, workers: int = 0) -> None:
    jobs = chunks(settings.count, rows_per_shard(studio.size))
    map_shards(partial(_render_shard, studio, settings), jobs, out, "priors", workers)
    first = [Maps.from_row(row).pictures() for row in islice(read_rows(shards_in(out)), 24)]
    rows = [[tile for maps in first[row::8] for tile in maps.values()] for row in range(min(8, len(first)))]
    complete = [row[: len(rows[-1])] for row in rows]
    (out / "contact-sheet.png").write_bytes(encode_png(contact_sheet(complete)))


def surface_of(view: View) -> Surface:
    return Surface(view.vertices, view.model.faces, view.model.uv, view.model.parts)


def _render_shard(studio: Studio, settings: Priors, ids: range, shard: Path) -> None:
    write_shard(shard, SCHEMA, _rows(studio, settings, ids))


def _rows(studio: Studio, settings: Priors, ids: range) -> Iterator[Row]:
    hands = load_hands(studio.hands)
    for start in range(0, len(ids), POSED_AT_ONCE):
        batch = ids[start : start + POSED_AT_ONCE]
        rngs = [rng_for(studio.seed, "priors", index) for index in batch]
        for index, view in zip(batch, sample_views(hands, rngs, studio.size, studio.margin), strict=True):
            yield {
                "id": index,
                "side": view.model.side,
                "family": view.family,
                "keypoints": project(view.joints, view.intrinsics).ravel(),
                "joints_3d": view.joints.ravel(),
                "intrinsics": view.intrinsics.ravel(),
                **BACKENDS[settings.backend](surface_of(view), view.intrinsics, studio.size).to_row(),
            }
