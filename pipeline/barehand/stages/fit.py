from functools import partial

from barehand.metrics.fits import fit_scores
from barehand.render.fits import fit_shard
from barehand.sources.domains import crops_folder
from barehand.stages.job import CROPS, Job, hand_model
from barehand.stages.scores import write_scores
from barehand.store.parallel import map_shards
from barehand.store.shards import shards_in


def run(job: Job) -> None:
    params = job.params
    training = {name: source for name, source in sorted(params.sources.items()) if source.role == "train"}
    crops = [shard for name, source in training.items() for shard in shards_in(crops_folder(CROPS, name, source))]
    fits = [job.out / shard.parent.name / shard.name for shard in crops]
    build = partial(fit_shard, hand_model(params), "mano" in params.hand_files, params.crops.size, params.fit)
    map_shards(build, crops, fits, "fit", params.runtime.workers)
    write_scores(job, fit_scores(crops, fits))
