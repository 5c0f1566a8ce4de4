from barehand.config import Params
from barehand.render.priors import Studio, render_priors
from barehand.stages.job import HAND, Job, hand_model


def run(job: Job) -> None:
    render_priors(studio(job.params), job.params.priors, job.out, job.workers)


def studio(params: Params) -> Studio:
    archive = HAND.resolve() / "poses/poses.npy" if "poses" in params.hand_files else None
    scans = HAND.resolve() / "scans" if "scans" in params.hand_files else None
    return Studio(hand_model(params), params.crops.size, params.crops.margin, params.seed, archive, scans)
