"""Where a stage's networks run."""

import os
from functools import partial
from math import ceil

import torch

from barehand.device import pick_device
from barehand.stages.job import Job
from barehand.store.parallel import Workers, on_gpus
from barehand.threads import MAX_THREADS


def device_of(job: Job) -> torch.device:
    return pick_device(job.params.runtime.device)


def network_workers(job: Job) -> Workers:
    """For shards that a network makes: the cluster, or a process a GPU, or one for every few cores."""
    may_use_gpus = job.params.runtime.device != "cpu"
    gpus = _visible_gpus() if may_use_gpus else []
    processes = 1 if gpus else ceil(torch.get_num_threads() / MAX_THREADS)
    return job.cluster(may_use_gpus) or (partial(on_gpus, gpus) if len(gpus) > 1 else processes)


def _visible_gpus() -> list[str]:
    count, allowed = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return allowed.split(",")[:count] if allowed else [str(index) for index in range(count)]
