from collections.abc import Callable
from dataclasses import replace

from barehand.evidence.layout import UNPAIRED
from barehand.evidence.settings import Settings
from barehand.nets.unet import UNet
from barehand.stages.evidence.budget import equal_batches
from barehand.stages.job import Job
from barehand.stages.training import trained
from barehand.train.compact import CompactObjective
from barehand.train.cut import CutObjective
from barehand.train.cyclegan import CycleObjective
from barehand.train.objective import Objective
from barehand.train.pix2pix import Pix2pixObjective


def run(job: Job, settings: Settings) -> None:
    budget, compact, crops = settings.budget, job.params.compact, job.params.crops
    width, judge_width = budget.width, budget.discriminator_width
    objectives: dict[str, Callable[[], Objective]] = {
        "cyclegan": lambda: CycleObjective(UNet(width), width, judge_width),
        "cut": lambda: CutObjective(UNet(width), judge_width),
        "syn-pix2pix": lambda: Pix2pixObjective(UNet(width), judge_width),
        "compact": lambda: CompactObjective(compact, crops.size, crops.margin),
    }
    if job.key in UNPAIRED:  # varied bare photos would show them marker-like things, which only pairs can explain
        batches = equal_batches(job, settings, budget.schedule.batch, varied=False)
    else:
        batches = equal_batches(job, settings, compact.dad.judged)
    trained(job, objectives[job.key], batches, replace(budget.schedule, learning_rate=settings.rivals[job.key]))
