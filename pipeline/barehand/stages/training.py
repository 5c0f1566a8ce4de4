"""What the training stages share: their data, their logging and their outputs."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import numpy as np
import torch
from dvclive import Live

from barehand.config import DOMAINS, Domain, Schedule, Structure
from barehand.device import pick_device
from barehand.media.images import encode_png
from barehand.progress import notice
from barehand.seeds import seed_for
from barehand.sources.crops import read_samples
from barehand.sources.sample import Sample
from barehand.stages.domains import catalogue
from barehand.stages.job import RENDERS, Job
from barehand.store.shards import shards_in
from barehand.train.batches import MakeBatch
from barehand.train.loop import Run, train
from barehand.train.objective import Objective
from barehand.train.pools import Pool, Pools
from barehand.train.state import Curves
from barehand.train.weights import save_network

# Keeps DVCLive to writing files. Otherwise it opens the repository, and crashes in one with no commit yet.
os.environ["DVCLIVE_TEST"] = "true"

Trained = TypeVar("Trained", bound=Objective)


def device_of(job: Job) -> torch.device:
    return pick_device(job.params.runtime.device)


def renders(domain: Domain, split: str) -> Iterator[Sample]:
    return read_samples(shards_in(RENDERS / split / domain))


def training_pools(job: Job, structure: Structure = "normal") -> Pools:
    crops = catalogue(job.params)

    def pool(name: str, samples: Iterator[Sample]) -> Pool:
        return Pool(job.scratch / f"{name}.arrow", samples, structure)

    return Pools(
        photos={domain: pool(f"photos-{domain}", crops.samples(domain, "train")) for domain in DOMAINS},
        renders={domain: pool(f"renders-{domain}", renders(domain, "train")) for domain in DOMAINS},
    )


def trained(job: Job, build: Callable[[], Trained], make_batch: MakeBatch, schedule: Schedule) -> Trained:
    """Build an objective with seeded weights, train it, and save its model in the stage's output."""
    seed = seed_for(job.params.seed, job.name)
    torch.manual_seed(seed)
    objective = build()

    def log(curves: Curves, grid: np.ndarray) -> None:
        # The checkpoint holds the curves, so they are written afresh: a resumed run repeats no step in them.
        live = Live(str(job.out / "live"), dvcyaml=None, save_dvc_exp=False)
        for live.step, losses in curves.items():
            for name, value in losses.items():
                live.log_metric(name, value)
        live.log_image("training-samples.png", grid)
        live.make_summary()

    notice(f"Curves and samples appear in {job.out / 'live'}")
    train(
        objective,
        make_batch,
        schedule,
        Run(job.name, job.scratch / "checkpoint.pt", seed, device_of(job), log),
    )
    save_network(objective.model, job.out)
    return objective


def write_scores(job: Job, scores: Mapping[str, float], strips: Mapping[str, np.ndarray] | None = None) -> None:
    """Held-out figures and pictures of a module, for the report."""
    job.out.mkdir(exist_ok=True)
    (job.out / "scores.json").write_text(json.dumps(scores, indent=2))
    for name, picture in (strips or {}).items():
        (job.out / f"{name}.png").write_bytes(encode_png(picture))
    notice(", ".join(f"{name} {value:.4g}" for name, value in scores.items()))
