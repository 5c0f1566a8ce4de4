"""What the training stages share: their data, their logging and their outputs."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch
from dvclive import Live

from barehand.config import DOMAINS, Domain, Schedule, Structure
from barehand.progress import notice
from barehand.rank import rank
from barehand.render.fits import with_fits
from barehand.seeds import seed_for
from barehand.sources.crops import read_table
from barehand.sources.sample import Sample
from barehand.stages.devices import device_of
from barehand.stages.domains import catalogue
from barehand.stages.job import FITS, RENDERS, Job
from barehand.train.batches import MakeBatch
from barehand.train.loop import Run, train
from barehand.train.objective import Objective
from barehand.train.pools import Pool, Pools
from barehand.train.state import Curves
from barehand.train.weights import save_network

SamplesOf = Callable[[Domain], Iterator[Sample]]
Trained = TypeVar("Trained", bound=Objective)


class FilesOnlyLive(Live):
    """DVCLive would open the repository, which crashes before its first commit, and report to DVC Studio."""

    def _init_dvc(self) -> None:
        pass

    def _init_studio(self) -> None:
        self._studio_events_to_skip = {"start", "data", "done"}


def renders(domain: Domain, split: str) -> Iterator[Sample]:
    return read_table(RENDERS / split / domain)


def training_renders(domain: Domain) -> Iterator[Sample]:
    return renders(domain, "train")


def training_photos(job: Job, fitted: bool = True) -> SamplesOf:
    crops = catalogue(job.params)

    def photos(domain: Domain) -> Iterator[Sample]:
        own = crops.samples(domain, "train")
        return with_fits(own, crops.samples(domain, "train", under=FITS)) if fitted else own

    return photos


def spooled(
    job: Job,
    name: str,
    samples_of: SamplesOf,
    structure: Structure = "normal",
    usable: Callable[[Sample, Domain], bool] = lambda sample, domain: True,
) -> dict[Domain, Pool]:
    def pool(domain: Domain) -> Pool:
        kept = (sample for sample in samples_of(domain) if usable(sample, domain))
        return Pool(job.scratch / f"{name}-{domain}.arrow", kept, structure)

    return {domain: pool(domain) for domain in DOMAINS}


def training_pools(job: Job) -> Pools:
    return Pools(spooled(job, "photos", training_photos(job)), spooled(job, "renders", training_renders))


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

    if rank() == 0:
        notice(f"Curves and samples appear in {job.out / 'live'}")
    train(
        objective,
        make_batch,
        schedule,
        Run(job.name, job.scratch / "checkpoint.pt", seed, device_of(job), log),
    )
    save_network(objective.model, job.out)
    return objective
