import shutil
from dataclasses import replace

from barehand.evidence.estimators import for_pose
from barehand.evidence.layout import POSE_TABLES
from barehand.evidence.marking import twins
from barehand.evidence.settings import Settings
from barehand.sources.crops import read_table
from barehand.stages.job import Job
from barehand.stages.training import trained
from barehand.train.pools import Pool
from barehand.train.pose import PoseBatches, PoseObjective


def run(job: Job, settings: Settings) -> None:
    """A seed gives the same first weights and augmentation to all kinds of image."""
    pose, samples = settings.pose, read_table(POSE_TABLES[job.key])
    images = twins(samples) if job.key == "bare" else samples
    pool = Pool(job.scratch / "images.arrow", (for_pose(sample, pose.size) for sample in images))
    for name in (f"seed-{seed}" for seed in range(pose.seeds) if len(pool)):  # a release may keep no row
        part = replace(job, name=name, out=job.scratch / name / "out")
        part.out.mkdir(parents=True, exist_ok=True)
        batches = PoseBatches(pool, pose.schedule.batch)
        trained(part, lambda: PoseObjective(pose.backbone, pose.size), batches, pose.schedule)
        shutil.copytree(part.out, job.out / name, dirs_exist_ok=True)
