"""What the stages of the paper's chain share. Their `foreach` key is the structure domain."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

from barehand.config import Domain, Structure
from barehand.recovery.chain import Chain
from barehand.recovery.module_scores import HeldOut
from barehand.sources.sample import Sample
from barehand.stages.devices import device_of
from barehand.stages.job import MODELS, Job
from barehand.stages.training import SamplesOf, renders, spooled, training_photos, training_renders
from barehand.train.batches import MakeBatch, Repeating
from barehand.train.views import Views

FROZEN_OUTPUTS = Path(".scratch/frozen-outputs")


def structure_of(job: Job) -> Structure:
    return cast(Structure, job.key)


def chain(job: Job) -> Chain:
    """Frozen networks' outputs are kept only if batches repeat; with fresh augmentation no input does."""
    paper = job.params.paper
    cache = FROZEN_OUTPUTS if paper.distinct_batches else None
    return Chain(MODELS / f"paper-{job.key}", paper.backbone, job.params.crops.size, device_of(job), cache)


def repeating(job: Job, make_batch: MakeBatch) -> MakeBatch:
    count = job.params.paper.distinct_batches
    return Repeating(make_batch, count, job.params.seed) if count else make_batch


def views(job: Job, batch: int, groups: dict[str, SamplesOf], usable: Callable[[Sample, Domain], bool]) -> Views:
    pools = [spooled(job, name, samples_of, structure_of(job), usable) for name, samples_of in groups.items()]
    return Views(pools, job.params.paper.partner, batch)


def labelled_views(job: Job, batch: int) -> MakeBatch:
    """Images whose structure is known. The stages that use them see the same ones, and share DINO's tokens."""
    groups = {"renders": training_renders, "photos": training_photos(job)}
    return repeating(job, views(job, batch, groups, lambda sample, domain: getattr(sample, job.key) is not None))


def held_out(job: Job, domain: Domain) -> HeldOut:
    return HeldOut(list(renders(domain, "test")), structure_of(job), device_of(job))
