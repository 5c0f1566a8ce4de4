"""Where a stage's networks run."""

import os
from functools import partial

import torch

from barehand.device import pick_device
from barehand.stages.job import Job
from barehand.store.parallel import Workers, on_gpus


def device_of(job: Job) -> torch.device:
    return pick_device(job.params.runtime.device)


def network_workers(job: Job) -> Workers:
    """For shards that a network makes: the cluster, or a process a GPU, or this one, whose torch uses every core."""
    may_use_gpus = job.params.runtime.device != "cpu"
    gpus = _visible_gpus() if may_use_gpus else []
    return job.cluster(may_use_gpus) or (partial(on_gpus, gpus) if len(gpus) > 1 else 1)


def _visible_gpus() -> list[str]:
    count, allowed = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return allowed.split(",")[:count] if allowed else [str(index) for index in range(count)]
