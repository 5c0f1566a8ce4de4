"""The step after the graph: publishing what its last stage made."""

from barehand.errors import BarehandError
from barehand.progress import notice
from barehand.release.registry import Registry
from barehand.stages.job import RELEASE
from barehand.workspace.history import snapshot, tag


def publish_release(name: str, url: str) -> str:
    """Publish the current workspace's release, tag it as NAME@VERSION, and say what happened."""
    if not RELEASE.is_dir():
        raise BarehandError(f"there is no {RELEASE} here: run `dvc repro` in a workspace first")
    registry = Registry(url, name)
    commit = snapshot(f"Release {name}")
    version, is_new = registry.publish(RELEASE, commit)
    if commit and not tag(f"{name}@{version}", commit) and is_new:
        notice(f"The git tag {name}@{version} already marks a version that was published elsewhere, and stays there.")
    return f"Published {name}@{version} to {url}" if is_new else f"{name}@{version} at {url} already has this content"
