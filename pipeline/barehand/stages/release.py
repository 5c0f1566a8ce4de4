import hashlib
import json
import re
from dataclasses import asdict
from functools import partial
from inspect import getsource
from pathlib import Path
from typing import Any

from barehand import __version__
from barehand.config import Params
from barehand.hand import detector
from barehand.metrics import doubt
from barehand.progress import notice
from barehand.release import quality
from barehand.release.build import build_release
from barehand.sources.domains import Catalogue
from barehand.stages.domains import catalogue
from barehand.stages.job import METRICS, MODELS, TRANSLATED, Job
from barehand.store.files import sha256
from barehand.store.parallel import map_new_shards
from barehand.store.shards import shards_in

# These name local paths, buckets or people, or do not affect the data.
PRIVATE_PARAMS = {"sources", "hand_files", "publish_to", "runtime", "release"}


def run(job: Job) -> None:
    release, crops = job.params.release, catalogue(job.params)
    translated, scored = TRANSLATED / release.translator, job.scratch / "scores"
    _score(job, crops, translated, scored)
    permitted = {name for name, permission in release.permissions.items() if permission.strip()}
    manifest = build_release(crops, translated, scored, permitted, _about(job.params), job.out)
    doubtful = sum(source["doubtful"] for source in manifest.about["sources"].values())
    notice(f"The release has {manifest.summary()}; {doubtful:,} doubtful rows were left out.")


def _score(job: Job, crops: Catalogue, translated: Path, out: Path) -> None:
    """Scoring runs the detector on every row, so a shard that the last release scored is not scored again."""
    jobs = {
        out / name / shard.name: (crops.folder(name) / shard.name, shard)
        for name, source in crops.sources.items()
        if source.role != "test"
        for shard in shards_in(translated / name)
    }
    margin, code = job.params.crops.margin, [getsource(module) for module in (quality, doubt, detector)]

    def key(tables: tuple[Path, Path]) -> object:
        return __version__, code, margin, *map(sha256, tables)

    map_new_shards(partial(quality.score_shard, margin), jobs, key, job.kept, "quality", job.workers)


def _about(params: Params) -> dict[str, Any]:
    translator = params.release.translator
    model = MODELS / translator / ("" if translator == "compact" else "translator")
    return {
        "name": params.release.name,
        "barehand": __version__,
        "model": {"name": translator, "sha256": sha256(model / "model.safetensors")},
        "metrics": without_paths(json.loads(METRICS.read_text())),
        "params": without_paths({key: value for key, value in asdict(params).items() if key not in PRIVATE_PARAMS}),
    }


def without_paths(value: Any) -> Any:
    """Any setting that names a network may name a file or an address instead. Only its hash is published."""
    if isinstance(value, dict):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(without_paths, value))
    if isinstance(value, str) and re.search(r"[/\\:@]", value):
        return f"private-{hashlib.sha256(value.encode()).hexdigest()[:8]}"
    return value
