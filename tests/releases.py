"""Small releases, made by the real stage from tables that a test describes."""

import json
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np

from barehand.config import Source
from barehand.media.images import encode_png
from barehand.sources import domains
from barehand.sources.crops import write_samples
from barehand.sources.sample import Sample
from barehand.stages import release
from barehand.stages.job import CROPS, DOMAIN_INDEX, METRICS, MODELS, RELEASE, TRANSLATED, Job
from barehand.store.shards import write_shard
from support import noise_image

SIZE = 96
SHARD = "part-00000.parquet"


def crop(index, source="studio", **labels):
    """A crop that recovery left as it was. Every third one is held out."""
    rng = np.random.default_rng(index)
    defaults = {
        "id": f"{source}/{index}.png",
        "image": encode_png(np.array(noise_image(index, SIZE, SIZE))),
        "matte": encode_png(np.zeros((SIZE, SIZE), np.uint8)),
        "side": ["left", "right"][index % 2],
        "keypoints": np.column_stack([rng.uniform(10, SIZE - 10, (21, 2)), rng.integers(1, 3, 21)]),
        "affine": np.eye(2, 3),
        "photo_size": (SIZE, SIZE),
    }
    return Sample(source=source, frame=index, size=SIZE, **defaults | labels)


def metrics(before=0.2, after=0.1, count=100, extractor="resnet18.a1_in1k"):
    kids = {"input": before, "compact": after}
    methods = {name: {extractor: {"fid": 20.0, "kid": kid, "kid_spread": 0.01}} for name, kid in kids.items()}
    return {"extractors": {extractor: {}}, "bare": {"count": 100}, "markers": {"count": count, "methods": methods}}


def make_release(workspace, params, recovered, inputs=None, licence="CC-BY-4.0", scores=None):
    """Lay out what the earlier stages would have, run the release stage, and return its folder."""
    sources = {s.source: Source(str(workspace / "photos"), "markers", "train", "coco", licence) for s in recovered}
    sources["bare"] = Source(str(workspace / "bare"), "bare", "train", "folder", "unknown")
    workspace.mkdir(exist_ok=True)
    with chdir(workspace):
        for name in sources:
            for table, samples in {CROPS / "train": inputs or recovered, TRANSLATED / "compact": recovered}.items():
                write_samples(table / name / SHARD, (sample for sample in samples if sample.source == name))
        index = [{"id": s.id, "split": "test" if s.frame % 3 == 2 else "train", "selected": True} for s in recovered]
        write_shard(DOMAIN_INDEX / SHARD, domains.SCHEMA, index)
        for path, text in {MODELS / "compact/model.safetensors": "", METRICS: json.dumps(scores or metrics())}.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        params = replace(params, sources=sources, runtime=replace(params.runtime, workers=1))
        release.run(Job("release", "", params, Path(".scratch/out"), recipe=""))
        Path(".scratch/out").rename(RELEASE)
        shutil.rmtree(".scratch/scores")
    return workspace / RELEASE
