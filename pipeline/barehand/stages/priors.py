from barehand.config import Params
from barehand.render.priors import Studio, render_priors
from barehand.stages.job import HAND, Job


def run(job: Job) -> None:
    render_priors(studio(job.params), job.params.priors, job.out, job.params.runtime.workers)


def studio(params: Params) -> Studio:
    return Studio(HAND.resolve(), params.crops.size, params.crops.margin, params.seed)
