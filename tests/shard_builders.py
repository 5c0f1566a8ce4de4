"""Shard functions that other processes can import cheaply."""

import os
import time


def join_texts(inputs, shard):
    files = [file for path in inputs for file in [path, *path.rglob("*")] if file.is_file()]
    (shard.parent / "notes").mkdir(parents=True)
    (shard.parent / "notes/count").write_text(str(len(files)))
    shard.write_text(" ".join(file.read_text() for file in files))


def describe_gpu(processes, job, shard):
    """It waits for the other processes, or the first to start would take every task."""
    shard.write_text(f"{os.getpid()} {os.environ['CUDA_VISIBLE_DEVICES']}")
    deadline = time.monotonic() + 120
    while len(list(shard.parent.iterdir())) < processes and time.monotonic() < deadline:
        time.sleep(0.05)


def die(job, shard):
    os._exit(1)
