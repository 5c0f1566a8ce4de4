"""Running a training stage on several ranks. Each runs the whole stage, and only the first one's files are kept."""

import sys
from contextlib import AbstractContextManager

from barehand.device import every_device
from barehand.stages.devices import device_of
from barehand.stages.job import Job
from barehand.train.ranks import together


def with_other_ranks(job: Job, address: str) -> AbstractContextManager[None]:
    device = device_of(job)
    count = job.params.runtime.ranks or (len(every_device()) if device.type == "cuda" else 1)
    return together(count, [sys.executable, "-m", "barehand", "stage", address], job.scratch, device)
