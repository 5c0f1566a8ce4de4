"""Child processes that cannot outlive us."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, STDOUT, Popen
from threading import Thread

from barehand.workspace.children import child_environment

GRACE_SECONDS = 10
# Ends its process group once its input closes, which happens even if we are killed outright.
GUARD = ["sh", "-c", f"trap '' TERM; echo ready; read line; kill -s TERM 0; sleep {GRACE_SECONDS}; kill -s KILL 0"]


@contextmanager
def running(module: str, *arguments: str, piped: bool = False, env: Mapping[str, str] = {}) -> Iterator[Popen[str]]:
    """Run `python -m module`, printing to its `stdout` if `piped` and else to our standard error.

    When it exits, the block ends or this process dies, all that it started is ended too.
    """
    with Popen(GUARD, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, process_group=0) as guard:
        assert guard.stdin and guard.stdout
        guard.stdout.readline()
        end_group = guard.stdin.close
        process = Popen(
            [sys.executable, "-m", module, *arguments],
            env={**child_environment(), **env},
            stdin=DEVNULL,
            stdout=PIPE if piped else 2,
            stderr=STDOUT,
            errors="replace",
            process_group=guard.pid,
        )
        # The workers of a stage that ran out of memory would otherwise hold the pipe open for ever.
        Thread(target=lambda: (process.wait(), end_group()), daemon=True).start()
        try:
            yield process
        finally:
            end_group()
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=GRACE_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(guard.pid, signal.SIGKILL)
