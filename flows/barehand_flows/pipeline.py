"""The whole graph as a flow. DVC decides what is stale; Prefect records what ran."""

from pathlib import Path

from filelock import FileLock
from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from barehand.stages.publishing import publish_release
from barehand.workspace.params import load_params
from barehand_flows.dvc_commands import dvc, stages_in_order

# DVC fails rather than waits when a workspace is busy, so flows queue here.
WORKSPACE_LOCK = Path(".dvc/tmp/barehand-flow.lock")


@flow(name="barehand")
def pipeline() -> str:
    """Bring the current workspace up to date, push its outputs and publish its release."""
    with FileLock(WORKSPACE_LOCK):
        params = load_params()
        for stage in stages_in_order():
            reproduce(stage)
        push()
        return publish(params.release.name, params.publish_to)


# Prefect's cache keys ignore the content of files, so no task may use its cache.
@task(task_run_name="{stage}", cache_policy=NO_CACHE)
def reproduce(stage: str) -> None:
    dvc("repro", "--single-item", stage)


@task(cache_policy=NO_CACHE)
def push() -> None:
    dvc("push")


@task(cache_policy=NO_CACHE)
def publish(name: str, url: str) -> str:
    return publish_release(name, url)
