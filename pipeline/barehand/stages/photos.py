from typing import cast

from barehand.config import Domain
from barehand.render.photo_sets import export_coco, render_table
from barehand.stages.job import Job
from barehand.stages.priors import studio


def run(job: Job) -> None:
    params, domain, table = job.params, cast(Domain, job.key), job.scratch / "table"
    render_table(studio(params), f"photos-{domain}", domain, params.photos[domain], table, job.workers)
    export_coco(table, params.crops.size, job.out)
