from dataclasses import replace
from typing import cast

from barehand.config import Domain
from barehand.render.photo_sets import export_coco, render_table
from barehand.stages.job import Job
from barehand.stages.priors import studio

MIN_SIZE = 96  # in a smaller photo, every hand would be doubtful for its size


def run(job: Job) -> None:
    params, domain, table = job.params, cast(Domain, job.key), job.scratch / "table"
    camera = replace(studio(params), size=max(params.crops.size, MIN_SIZE))
    render_table(camera, f"photos-{domain}", domain, params.photos[domain], table, job.workers)
    export_coco(table, camera.size, job.out)
