from collections.abc import Callable
from dataclasses import replace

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
    # Each objective, and how many unpaired photos a batch it takes.
    rivals: dict[str, tuple[Callable[[], Objective], int]] = {
        "cyclegan": (lambda: CycleObjective(UNet(width), width, judge_width), budget.schedule.batch),
        "cut": (lambda: CutObjective(UNet(width), judge_width), budget.schedule.batch),
        "syn-pix2pix": (lambda: Pix2pixObjective(UNet(width), judge_width), 1),
        "compact": (lambda: CompactObjective(compact, crops.size, crops.margin), compact.dad.judged),
    }
    build, unpaired = rivals[job.key]
    schedule = replace(budget.schedule, learning_rate=settings.rivals[job.key])
    trained(job, build, equal_batches(job, settings, unpaired), schedule)
