"""Training our own translator on the workspace's photos."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from barehand.compact.data import with_outlines
from barehand.compact.export import export_graphs, load_model
from barehand.compact.objective import CompactObjective
from barehand.compact.training import compact_batches, suited_to_own_gear, translate_directly, typical_crops
from barehand.config import DOMAINS, MODES
from barehand.errors import BarehandError
from barehand.execute.job import FITS, Job, write_scores
from barehand.hand.sample import Sample
from barehand.metrics.paired import gain_on_twins
from barehand.models import model_folder
from barehand.sources.domains import catalogue
from barehand.train.pools import Pools
from barehand.train.stage import real_objects, renders, trained


def run_compact(job: Job) -> None:
    settings, crops = job.params.compact, job.params.crops
    if job.deps and settings.start not in (None, "shipped", *job.deps):
        raise BarehandError(
            f"DVC would not see a new model in {settings.start}: `barehand init . --upgrade` makes it a dependency"
        )
    start = load_model(model_folder(settings.start)) if settings.start else None
    drawn = (replace(sample, domain=domain) for domain in DOMAINS for sample in renders(domain, "train"))
    batches = compact_batches(Pools.spooled(job.scratch, _photos(job), drawn, real_objects(job)), settings)
    batches = suited_to_own_gear(batches, start) if start else batches
    objective = trained(
        job, lambda: CompactObjective(settings, crops.size, crops.margin, start), batches, settings.schedule
    )
    export_graphs(objective.network, job.out, typical_crops(batches))
    held_out = {mode: list(renders(mode, "test")) for mode in MODES}
    write_scores(job, gain_on_twins(partial(translate_directly, objective.network), held_out))


def _photos(job: Job) -> Iterator[Sample]:
    crops = catalogue(job.params)
    for domain in DOMAINS:
        own = (replace(sample, domain=domain) for sample in crops.samples(domain, "train"))
        yield from with_outlines(own, crops.samples(domain, "train", under=FITS))
