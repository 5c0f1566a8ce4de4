from pathlib import Path

from barehand.sources.crops import write_crops
from barehand.sources.readers import read_source
from barehand.stages.job import Job


def run(job: Job) -> None:
    source = job.params.sources[job.key]
    root = Path(source.path)
    write_crops(read_source(root, job.key, source.format), root, job.params.crops, job.out, job.params.runtime.workers)
