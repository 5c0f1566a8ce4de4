import shutil

from barehand.hand.open_hand import open_hand_folder
from barehand.stages.job import Job


def run(job: Job) -> None:
    shutil.copytree(open_hand_folder(), job.out, dirs_exist_ok=True)
