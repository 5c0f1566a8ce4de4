from barehand.config import DOMAINS
from barehand.render.photo_sets import render_table
from barehand.stages.job import Job
from barehand.stages.priors import studio


def run(job: Job) -> None:
    for split, count in vars(job.params.renders).items():
        for domain in DOMAINS:
            name, out = f"renders-{split}-{domain}", job.out / split / domain
            render_table(studio(job.params), name, domain, count, out, job.workers)
