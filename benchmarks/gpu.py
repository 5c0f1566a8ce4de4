"""The rates of training and of `recover` on a GPU, and how busy they keep it.

python benchmarks/gpu.py HANDS WORK

WORK is the folder that `make model` works in, or a new one.
"""

import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image

from barehand.cli.footage import recover
from barehand.recovery.translators import CompactModel, compact_network, model_folder
from barehand.train.loop import Run, train
from clips import marked_hands

sys.path.append(str(Path(__file__).parents[1] / "model"))
import train as shipped

CUDA = torch.device("cuda")


def measure(label: str, count: int, work: Callable[[], object]) -> None:
    busy, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            busy.append(torch.cuda.utilization())

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    work()
    done.set()
    print(f"{label}: {count / (time.perf_counter() - start):.0f} a second, GPU {fmean(busy):.0f}% busy")


def inference(hands: Path, scratch: Path) -> None:
    crops = np.stack([hand.image for hand in islice(marked_hands(hands / "bare/asl"), 250)])
    (scratch / "in").mkdir()
    for index in range(1000):
        Image.fromarray(crops[index % len(crops)]).save(scratch / f"in/{index}.jpg", quality=92)
    model = CompactModel(model_folder("shipped"), CUDA)
    model(crops[:1], "markers"), model(crops[:16], "markers")
    measure("crops in memory, 16 at a time", 3200, lambda: [model(crops[:16], "markers") for _ in range(200)])
    measure(
        "recover --cropped --no-drift",
        1000,
        lambda: recover(scratch / "in", scratch / "out", cropped=True, drift=False),
    )


def training(hands: Path, work: Path, scratch: Path) -> None:
    settings = replace(shipped.SETTINGS, schedule=replace(shipped.SETTINGS.schedule, batch=40))
    objective = shipped.CompactObjective(
        settings, shipped.SIZE, shipped.MARGIN, compact_network(model_folder("shipped"), CUDA)
    )
    batches, run = (
        shipped.compact_batches(shipped.training_pools(hands, work), settings),
        Run("gpu", scratch / "state", 0, CUDA),
    )
    train(objective, batches, replace(settings.schedule, steps=20), run)
    measure(
        "training pairs",
        300 * settings.schedule.batch,
        lambda: train(objective, batches, replace(settings.schedule, steps=320), run),
    )


if __name__ == "__main__":
    hands, work = map(Path, sys.argv[1:])
    print(torch.cuda.get_device_name())
    with TemporaryDirectory() as scratch:
        training(hands, work, Path(scratch))
        inference(hands, Path(scratch))
