"""Commands that make and run a workspace."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from barehand.config import Domain, Profile, Role


def init(
    directory: Annotated[Path, Argument(metavar="DIR")],
    profile: Annotated[Profile, Option(help="demo renders its own data; the others take yours.")] = "lab",
    upgrade: Annotated[
        bool, Option("--upgrade", help="Refresh a workspace for this barehand, keeping its values.")
    ] = False,
) -> None:
    """Make a workspace: a git and DVC repository with dvc.yaml and params.yaml."""
    from barehand.workspace import create

    if upgrade:
        create.upgrade(directory)
        print(
            f"Upgraded {directory}. Commit its params.yaml, which holds the key to published names; then `dvc repro`."
        )
    else:
        create.create(directory, profile)
        first = "" if profile == "demo" else "`barehand add-source` for each folder of photos, then "
        print(f"Made a {profile} workspace in {directory}. There, run {first}`dvc repro`.")


def add_source(
    name: Annotated[str, Argument(metavar="NAME", help="Yours to choose: letters, digits, - and _.")],
    path: Annotated[str, Argument(metavar="PATH", help="A folder, a video, or s3://bucket/prefix.")],
    domain: Annotated[Domain, Option(help="What its hands look like, where its own labels do not say.")],
    role: Annotated[
        Role,
        Option(help="train: split, trained on and released. test: only scored. translate: only released."),
    ] = "train",
    layout: Annotated[str | None, Option("--format", help="By default it is recognised from the layout.")] = None,
    licence: Annotated[str | None, Option(help="Such as CC-BY-4.0; by default a known dataset's own terms.")] = None,
    reviewed: Annotated[
        Path | None, Option(metavar="OUT", help="Take over what `review` decided on this footage's results.")
    ] = None,
) -> None:
    """Add a dataset, a folder of photos, videos or a take to this workspace."""
    from barehand.workspace import sources

    print(*sources.add_source(name, path, domain, role, layout, licence, reviewed), sep="\n  ")
    print("Add more, or run `dvc repro`.")


def stage(name: str) -> None:
    """Run one stage of dvc.yaml. `dvc repro` calls this for each stage that is out of date."""
    from barehand import stages
    from barehand.execute.runner import run_as_follower, run_stage
    from barehand.hardware import rank
    from barehand.workspace.params import load_params, require_sources

    require_sources(params := load_params())
    is_follower = rank() and name.partition("@")[0] in stages.TRAINING
    (run_as_follower if is_follower else run_stage)(stage_address(name), params, stages.run)


def stage_address(name: str) -> str:
    """With its `foreach` key, which comes in a variable so that no name from params.yaml goes through a shell."""
    address = os.environ.get("DVC_STAGE", "").rpartition(":")[2]
    return address if address.startswith(f"{name}@") else name
