import json
from dataclasses import asdict

from barehand import __version__
from barehand.release.build import build_release
from barehand.stages.domains import catalogue
from barehand.stages.job import METRICS, MODELS, TRANSLATED, Job
from barehand.store.files import sha256

# These name local paths or buckets, or do not affect the data.
PRIVATE_PARAMS = {"sources", "hand_files", "publish_to", "runtime"}


def run(job: Job) -> None:
    release = job.params.release
    model = MODELS / release.translator / ("" if release.translator == "compact" else "translator")
    params = {key: value for key, value in asdict(job.params).items() if key not in PRIVATE_PARAMS}
    if params["compact"]["start"] not in (None, "shipped"):
        params["compact"]["start"] = "a local model"
    about = {
        "name": release.name,
        "barehand": __version__,
        "model": {
            "name": release.translator,
            "sha256": sha256(model / "model.safetensors"),
        },
        "metrics": json.loads(METRICS.read_text()),
        "params": params,
    }
    build_release(catalogue(job.params), TRANSLATED / release.translator, about, job.out)
