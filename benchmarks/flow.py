"""What `barehand-flows run` adds to `dvc repro`, on a copy of the checkout as `make demo` leaves it.

In the first pair every stage is stale and comes back from DVC's run cache, so that the spread of the stages' own
times does not hide the difference. That flow also creates Prefect's database, pushes everything and publishes v1.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from dvc.repo import Repo

from barehand.workspace.params import load_params
from timing import Row

CHECKOUT = Path(__file__).parents[1]
COMMANDS = [("dvc", "repro"), ("barehand-flows", "run")]


def finished_seconds(program: str, argument: str, workspace: Path) -> float:
    command = [Path(sys.executable).with_name(program), argument]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_API")}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True)
    if done.returncode or "Running stage" in done.stdout + done.stderr:
        sys.exit(f"the workspace is not finished:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start


def rows(scratch: Path) -> Iterator[Row]:
    os.environ["PREFECT_HOME"] = str(scratch)
    left_out = shutil.ignore_patterns(".venv", ".scratch", "storage")
    workspace = shutil.copytree(CHECKOUT, scratch.resolve() / "workspace", symlinks=True, ignore=left_out)
    with Repo(workspace) as repo:
        remotes = [repo.config["remote"][repo.config["core"]["remote"]]["url"], load_params(workspace).publish_to]
    if any("://" in url or not (workspace / url).resolve().is_relative_to(workspace) for url in remotes):
        sys.exit("this would write to the checkout's real remotes; set them back to the default folders")

    def both(stale: bool) -> Iterator[float]:
        for command in COMMANDS:
            if stale:
                (workspace / "dvc.lock").unlink()
            yield finished_seconds(*command, workspace)

    finished_seconds(*COMMANDS[0], workspace)  # DVC hashes a copy's files once
    for work, stale, target in [
        ("a first flow, every stage stale", True, "15 s"),
        ("a later flow, every stage stale", True, "15 s"),
        ("a flow with nothing to do", False, "20 s in all"),
    ]:
        dvc, flow = both(stale)
        yield Row(work, f"{flow:.1f} s", f"`dvc repro`, {dvc:.1f} s", f"adds {flow - dvc:.1f} s", target)
