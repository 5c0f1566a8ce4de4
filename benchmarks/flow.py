"""What `barehand-flows run` adds to `dvc repro`, on a copy of a finished workspace whose remotes are inside it.

python benchmarks/flow.py WORKSPACE      after `make demo`, the checkout is one

In the first pair every stage is stale and comes back from DVC's run cache, so that the spread of the stages' own
times does not hide the difference. That flow also creates Prefect's database, pushes everything and publishes v1.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from dvc.repo import Repo

from barehand.workspace.params import load_params

COMMANDS = [("dvc", "repro"), ("barehand-flows", "run")]


def clocks() -> np.ndarray:
    """Elapsed time, and the CPU time of the child processes that have ended."""
    now = os.times()
    return np.array([now.elapsed, now.children_user + now.children_system])


def seconds(program: str, argument: str, workspace: Path) -> np.ndarray:
    command = [Path(sys.executable).with_name(program), argument]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_API")}
    start = clocks()
    done = subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True)
    if done.returncode or "Running stage" in done.stdout + done.stderr:
        sys.exit(f"the workspace is not finished:\n{done.stdout}{done.stderr}")
    return clocks() - start


def main(workspace: Path) -> None:
    with Repo(workspace) as repo:
        remotes = [repo.config["remote"][repo.config["core"]["remote"]]["url"], load_params(workspace).publish_to]
    if any("://" in url or not (workspace / url).resolve().is_relative_to(workspace) for url in remotes):
        sys.exit("this would write to the workspace's real remotes; use one whose remotes are the default folders")

    seconds(*COMMANDS[0], workspace)  # DVC hashes a copy's files once
    for label in ("every stage stale", "nothing to do"):
        times = []
        for command in COMMANDS:
            if label == "every stage stale":
                (workspace / "dvc.lock").unlink()
            times.append(seconds(*command, workspace))
        for clock, alone, flow in zip(("elapsed", "CPU"), *times, strict=True):
            print(f"{label}, {clock}: dvc repro {alone:.1f} s, the flow {flow:.1f} s, which adds {flow - alone:.1f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["PREFECT_HOME"] = scratch
        left_out = shutil.ignore_patterns(".venv", ".scratch", "storage")
        main(shutil.copytree(sys.argv[1], Path(scratch).resolve() / "workspace", symlinks=True, ignore=left_out))
