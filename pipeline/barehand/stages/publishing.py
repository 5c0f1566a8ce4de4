"""The step after the graph: publishing what its last stage made."""

from barehand.errors import BarehandError
from barehand.release.registry import Registry
from barehand.stages.job import RELEASE
from barehand.workspace.history import current_commit


def publish_release(name: str, url: str) -> str:
    """Publish the current workspace's release, and say what happened."""
    if not RELEASE.is_dir():
        raise BarehandError(f"there is no {RELEASE} here: run `dvc repro` in a workspace first")
    version, is_new = Registry(url, name).publish(RELEASE, current_commit())
    return f"Published {name}@{version} to {url}" if is_new else f"{name}@{version} at {url} already has this content"
