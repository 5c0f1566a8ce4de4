"""DVC, as the flows call it."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo
from networkx import lexicographical_topological_sort

from barehand.errors import BarehandError


def stages_in_order() -> list[str]:
    """The stages of dvc.yaml, each after those that it depends on, and otherwise in the file's order."""
    try:
        with Repo() as repo:
            stages = [stage for stage in repo.index.stages if not stage.is_data_source]
            place = {stage: index for index, stage in enumerate(stages)}
            ordered = lexicographical_topological_sort(repo.index.graph.reverse(), lambda s: place.get(s, -1))
            return [stage.addressing for stage in ordered if stage in place]
    except DvcException as error:
        raise BarehandError(f"cannot read the graph: {error}") from error


def dvc(*arguments: str) -> None:
    """Run DVC with its output on standard error. However this call ends, no process of it survives."""
    # Stages call `barehand`, which lies beside this Python even if its environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "dvc", *arguments]
    with subprocess.Popen(command, env=os.environ | {"PATH": path}, stdout=2, start_new_session=True) as process:
        try:
            status = process.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if status:
        raise BarehandError(f"`dvc {' '.join(arguments)}` failed; the cause is printed above")
