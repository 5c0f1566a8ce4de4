from functools import partial

from barehand.metrics.fits import fit_scores
from barehand.render.fits import FitJob, fit_shard
from barehand.stages.domains import catalogue
from barehand.stages.job import Job, hand_model
from barehand.stages.scores import write_scores
from barehand.store.parallel import map_shards
from barehand.store.shards import shards_in


def run(job: Job) -> None:
    params = job.params
    crops = catalogue(params)
    training = [name for name, source in crops.sources.items() if source.role == "train"]
    shards = [shard for name in training for shard in shards_in(crops.folder(name))]
    jobs = [FitJob(shard, crops.passed_over_in(shard)) for shard in shards]
    fits = [job.out / shard.parent.name / shard.name for shard in shards]
    build = partial(fit_shard, hand_model(params), "mano" in params.hand_files, params.crops.size, params.fit)
    map_shards(build, jobs, fits, "fit", params.runtime.workers)
    write_scores(job, fit_scores(jobs, fits))
