"""What the training stages share: their data, their logging and their outputs."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch
from dvclive import Live

from barehand.config import DOMAINS, Domain, Schedule, Structure
from barehand.device import pick_device
from barehand.progress import notice
from barehand.render.fits import with_fits
from barehand.seeds import seed_for
from barehand.sources.crops import read_samples
from barehand.sources.sample import Sample
from barehand.stages.domains import catalogue
from barehand.stages.job import FITS, RENDERS, Job
from barehand.store.shards import shards_in
from barehand.train.batches import MakeBatch
from barehand.train.loop import Run, train
from barehand.train.objective import Objective
from barehand.train.pools import Pool, Pools
from barehand.train.state import Curves
from barehand.train.weights import save_network

Trained = TypeVar("Trained", bound=Objective)


class FilesOnlyLive(Live):
    """DVCLive would open the repository, which crashes before its first commit, and report to DVC Studio."""

    def _init_dvc(self) -> None:
        pass

    def _init_studio(self) -> None:
        self._studio_events_to_skip = {"start", "data", "done"}


def device_of(job: Job) -> torch.device:
    return pick_device(job.params.runtime.device)


def renders(domain: Domain, split: str) -> Iterator[Sample]:
    return read_samples(shards_in(RENDERS / split / domain))


def training_pools(
    job: Job,
    structure: Structure = "normal",
    usable: Callable[[Sample, Domain], bool] = lambda sample, domain: True,
    name: str = "pool",
) -> Pools:
    """The training split of the renders, and of the photos with their fits."""
    crops = catalogue(job.params)

    def pool(kind: str, domain: Domain, samples: Iterator[Sample]) -> Pool:
        kept = (sample for sample in samples if usable(sample, domain))
        return Pool(job.scratch / f"{name}-{kind}-{domain}.arrow", kept, structure)

    def photos(domain: Domain) -> Iterator[Sample]:
        return with_fits(crops.samples(domain, "train"), crops.samples(domain, "train", under=FITS))

    return Pools(
        photos={domain: pool("photos", domain, photos(domain)) for domain in DOMAINS},
        renders={domain: pool("renders", domain, renders(domain, "train")) for domain in DOMAINS},
    )


def trained(job: Job, build: Callable[[], Trained], make_batch: MakeBatch, schedule: Schedule) -> Trained:
    """Build an objective with seeded weights, train it, and save its model in the stage's output."""
    seed = seed_for(job.params.seed, job.name)
    torch.manual_seed(seed)
    objective = build()

    def log(curves: Curves, grid: np.ndarray) -> None:
        # The checkpoint holds the curves, so they are written afresh: a resumed run repeats no step in them.
        live = FilesOnlyLive(str(job.out / "live"), dvcyaml=None, save_dvc_exp=False)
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
