from barehand.sources.crops import write_crops
from barehand.sources.readers import read_source
from barehand.stages.job import Job
from barehand.store.remote import MIRRORS, local_copy


def run(job: Job) -> None:
    source = job.params.sources[job.key]
    root = local_copy(source.path, MIRRORS / job.key)
    write_crops(read_source(root, job.key, source.format), root, job.params.crops, job.out, job.workers)
