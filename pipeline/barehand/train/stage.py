"""What the training stages share: their data, their logging and their outputs."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np
import torch

from barehand.config import DOMAINS, Domain, Schedule, Structure
from barehand.degrade.canvas import RealGear
from barehand.degrade.objects import read_cutouts
from barehand.execute.job import FITS, HAND, RENDERS, Job
from barehand.hand.sample import Sample, read_table
from barehand.hardware import rank
from barehand.media.images import encode_png
from barehand.progress import notice
from barehand.render.fits import with_fits
from barehand.seeds import seed_for
from barehand.sources.domains import catalogue
from barehand.store.files import atomic
from barehand.train.batches import MakeBatch
from barehand.train.device import pick_device
from barehand.train.loop import Curves, Run, train
from barehand.train.objective import Objective
from barehand.train.pools import Pool, Pools
from barehand.train.ranks import together
from barehand.train.weights import save_network

SamplesOf = Callable[[Domain], Iterator[Sample]]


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


def real_objects(job: Job) -> RealGear:
    return RealGear(cutouts=read_cutouts(HAND / "objects") if "objects" in job.params.hand_files else ())


def training_pools(job: Job, photos: SamplesOf) -> Pools:
    return Pools(spooled(job, "photos", photos), spooled(job, "renders", training_renders), real=real_objects(job))


def trained[Trained: Objective](
    job: Job, build: Callable[[], Trained], make_batch: MakeBatch, schedule: Schedule
) -> Trained:
    """Build an objective with seeded weights, train it, and save its model in the stage's output."""
    seed = seed_for(job.params.seed, job.name)
    torch.manual_seed(seed)
    objective = build()

    if rank() == 0:
        notice(f"Curves and samples appear in {job.out / 'live'}")
    train(
        objective,
        make_batch,
        schedule,
        Run(job.name, job.scratch / "checkpoint.pt", seed, device_of(job), partial(_log, job.out / "live")),
    )
    save_network(objective.model, job.out)
    return objective


def _log(folder: Path, curves: Curves, grid: np.ndarray) -> None:
    """For `dvc plots`. The checkpoint holds the curves, so they are written afresh: a resumed run repeats no step."""
    files = {"plots/images/training-samples.png": encode_png(grid)}
    for name in {name for losses in curves.values() for name in losses}:
        rows = [f"{step}\t{losses[name]}\n" for step, losses in curves.items() if name in losses]
        files[f"plots/metrics/{name}.tsv"] = "".join([f"step\t{name}\n", *rows]).encode()
    files["metrics.json"] = json.dumps(curves[max(curves)] | {"step": max(curves)}, indent=4).encode()
    for name, content in files.items():
        with atomic(folder / name) as draft:
            draft.write_bytes(content)


def with_other_ranks(job: Job, command: Sequence[str]) -> AbstractContextManager[None]:
    device = device_of(job)
    count = job.params.runtime.ranks or (torch.cuda.device_count() if device.type == "cuda" else 1)
    return together(count, command, job.scratch, device)


def device_of(job: Job) -> torch.device:
    return pick_device(job.params.runtime.device)
