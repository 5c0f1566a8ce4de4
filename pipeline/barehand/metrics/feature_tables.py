"""A set's features as shard work, for GPUs and clusters."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from barehand.metrics.comparison import Features, masked_features
from barehand.metrics.features import Extractor, shared_extractor
from barehand.sources.sample import Sample
from barehand.store.parallel import Workers, chunks, map_shards
from barehand.store.shards import read_rows, shard_paths, write_shard

IMAGES_PER_SHARD = 512


def write_features(
    samples: Sequence[Sample], extractors: Sequence[Extractor], device: str, out: Path, workers: Workers
) -> Features:
    """`masked_features`, with a column for each extractor. Every worker computes in the extractors' precision."""
    jobs = [samples[part.start : part.stop] for part in chunks(len(samples), IMAGES_PER_SHARD)]
    shards = shard_paths(out, len(jobs))
    build = partial(_feature_shard, {extractor.name: extractor.precision for extractor in extractors}, device)
    map_shards(build, jobs, shards, f"features of {out.name}", workers)
    return {
        name: np.array([np.frombuffer(row[name], np.float32) for row in read_rows(shards, [name])])
        for name in (extractor.name for extractor in extractors)
    }


def _feature_shard(precisions: Mapping[str, str], device: str, samples: Sequence[Sample], shard: Path) -> None:
    features = masked_features(samples, [shared_extractor(name, device, precisions[name]) for name in precisions])
    rows = ({name: values[index].tobytes() for name, values in features.items()} for index in range(len(samples)))
    write_shard(shard, pa.schema([(name, pa.binary()) for name in features]), rows)
