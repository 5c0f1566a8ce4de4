"""What the stages of the paper's chain share. Their `foreach` key is the structure domain."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

from barehand.config import DOMAINS, Domain, Structure
from barehand.recover.chain import Chain
from barehand.recover.module_scores import HeldOut
from barehand.sources.sample import Sample
from barehand.stages.job import MODELS, Job
from barehand.stages.training import device_of, renders, training_pools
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


def views(job: Job, batch: int, usable: Callable[[Sample, Domain], bool], name: str = "views") -> Views:
    pools = training_pools(job, structure_of(job), usable, name)
    both = [(domain, pool[domain]) for pool in (pools.renders, pools.photos) for domain in DOMAINS]
    return Views(both, job.params.paper.partner, batch)


def labelled_views(job: Job, batch: int) -> MakeBatch:
    """Images whose structure is known. The stages that use them see the same ones, and share DINO's tokens."""
    return repeating(job, views(job, batch, lambda sample, domain: getattr(sample, job.key) is not None))


def held_out(job: Job, domain: Domain) -> HeldOut:
    return HeldOut(list(renders(domain, "test")), structure_of(job), device_of(job))
