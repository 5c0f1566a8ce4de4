"""How far each recovered crop can be trusted, by the measures that `recover` reports."""

from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa

from barehand.hand.tracks import Located
from barehand.metrics.doubt import NO_DRIFT, doubt, keypoint_drift
from barehand.release.rows import SCORES
from barehand.sources.crops import read_samples
from barehand.sources.sample import Sample
from barehand.store.shards import Row, write_shard

SCHEMA = pa.schema([("id", pa.string()), ("doubt", pa.string()), *SCORES])


def score_shard(margin: float, tables: tuple[Path, Path], shard: Path) -> None:
    """`tables` are a shard of crops and its translation, which has some of its rows in the same order."""
    inputs, outputs = (read_samples([table]) for table in tables)
    pairs = ((next(before for before in inputs if before.id == after.id), after) for after in outputs)
    write_shard(shard, SCHEMA, (scores(before, after, margin) for before, after in pairs))


def scores(before: Sample, after: Sample, margin: float) -> Row:
    image, matte = before.decoded_image(), cast(np.ndarray, after.pixels("matte"))
    hand_size = len(image) / margin
    changed_share = float(matte.mean() / 255 * margin**2)
    hand_pixels = float(hand_size * cast(np.ndarray, before.affine)[0, 0])
    hand = Located(np.array([(len(image) - 1) / 2] * 2 + [hand_size]), before.keypoints)
    drift = keypoint_drift(image, after.decoded_image(), hand) if matte.any() else NO_DRIFT
    measures = {"changed_share": changed_share, "drift": drift and drift.distance, "hand_pixels": hand_pixels}
    return {"id": after.id, "doubt": doubt(changed_share, bool(drift and drift.is_doubtful), hand_pixels), **measures}
