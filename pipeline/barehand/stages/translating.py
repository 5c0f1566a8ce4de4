"""What the two translate stages share."""

from collections.abc import Callable
from functools import partial

from barehand.recovery.tables import TranslateJob, translate_job, translate_shard
from barehand.recovery.translators import Translator
from barehand.stages.devices import network_workers
from barehand.stages.domains import catalogue
from barehand.stages.job import Job
from barehand.store.files import sha256
from barehand.store.parallel import map_new_shards
from barehand.store.shards import shards_in


def translate_sources(job: Job, translator: str, load: Callable[[], Translator]) -> None:
    """A folder for each source. With the same model, tonight's footage is all that is translated."""
    crops, splits = catalogue(job.params), job.params.splits_to_translate(translator)
    jobs = {
        job.out / name / shard.name: translate_job(crops, shard, splits)
        for name in crops.sources
        for shard in shards_in(crops.folder(name))
    }

    def key(work: TranslateJob) -> object:
        return job.recipe, sha256(work.crops), work.remove

    map_new_shards(partial(translate_shard, load), jobs, key, job.kept, "translate", network_workers(job))
