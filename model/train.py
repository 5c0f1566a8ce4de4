"""Train the shipped model: `make model HANDS=...`. Run it again to resume.

python model/train.py HANDS WORK            every round, from the weights of version 0.3.0, and then the refiner
python model/train.py HANDS WORK --further  one more round, from the weights in model/unfinished
python model/train.py HANDS WORK --pack     only make WORK/set, in 55 MB, for a machine that lacks HANDS

With WORK/set, it needs neither HANDS, DVC, the hand model nor FFmpeg, and leaves the model in WORK/model.
"""

import subprocess
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from barehand.compact.export import load_model, save_model
from barehand.compact.network import FindAndPaint
from barehand.compact.objective import CompactObjective
from barehand.compact.training import compact_batches, typical_crops
from barehand.config import Compact, Dad, Partner, Schedule
from barehand.degrade.canvas import RealGear
from barehand.degrade.objects import read_cutouts
from barehand.hand.sample import Sample
from barehand.media.images import encode_png
from barehand.models import SHIPPED, WEIGHTS
from barehand.store.files import atomic
from barehand.store.shards import read_rows
from barehand.train.device import pick_device
from barehand.train.loop import Run, train
from barehand.train.pools import Pool, Pools

SIZE, MARGIN = 256, 1.5
FIRST_WEIGHTS = "9942fad:pipeline/barehand/recovery/shipped/model.safetensors"
UNFINISHED = Path(__file__).parent / "unfinished"  # the shipped weights after 2,700 more steps
MARKERS = {"beads": 0.25, "mounts": 0.16, "wrist": 0.1, "pads": 0.04, "balls": 0.08, "stickers": 0.06, "paint": 0.06}
MARKERS |= {"tape": 0.05, "rings": 0.15, "gloves": 0.08, "sensors": 0.05, "spot": 0.02, "line": 0.01, "region": 0.01}
SETTINGS = Compact(
    start=None,
    width=24,
    objects=0.08,
    window=0.75,
    rendered=0.05,
    untouched=0.3,
    matte=1,
    structure=0.1,
    partner=Partner(MARKERS, widen=1, lifelike=True),
    dad=Dad(judged=1, discriminator_width=16, paired=2, background=1, adversarial=0.002),
    schedule=Schedule(3400, 16, "muon", learning_rate=5e-4, anneal=True, ema=0.995, checkpoint_steps=100),
)
# Each round starts from the last one's weights. These made the shipped ones; docs/model-card.md says how closely.
SHIPPED_ROUNDS = [
    replace(SETTINGS, untouched=0.18, schedule=replace(SETTINGS.schedule, steps=1800, learning_rate=6e-4)),
    SETTINGS,
]
FURTHER = replace(
    SETTINGS,
    objects=0.16,
    rendered=0.1,
    untouched=0.27,
    partner=replace(SETTINGS.partner, markers=MARKERS | {"beads": 0.27, "balls": 0.16, "gloves": 0.15, "rings": 0.2}),
)
FURTHER_ROUNDS = {
    "cpu": replace(FURTHER, schedule=replace(SETTINGS.schedule, steps=2400, learning_rate=4e-4)),
    "cuda": replace(
        FURTHER,
        window=1,
        dad=replace(SETTINGS.dad, judged=4, discriminator_width=32),
        schedule=Schedule(20_000, 128, "muon", 1.5e-3, anneal=True, ema=0.998, checkpoint_steps=1000, echoes=3),
    ),
}


def main(hands: Path, work: Path, further: bool = False, pack: bool = False) -> None:
    if not (work / "set").exists():
        from photos import write_training_set

        write_training_set(hands, work, load_model(_first_weights(work)))
    if pack:
        return

    pools, device, samples = _pools(work), pick_device(), work / "samples.png"
    network = load_model(UNFINISHED) if further else _without_deep_stem(load_model(_first_weights(work)))
    rounds = {len(SHIPPED_ROUNDS): FURTHER_ROUNDS[device.type]} if further else dict(enumerate(SHIPPED_ROUNDS))
    for number, settings in rounds.items():
        torch.manual_seed(number)
        objective, batches = CompactObjective(settings, SIZE, MARGIN, network), compact_batches(pools, settings)
        if device.type == "cuda":
            objective.translate = torch.compile(objective.translate)  # most of its time goes to small operations
        run = Run("model", work / f"{number}.pt", number, device, lambda _, grid: samples.write_bytes(encode_png(grid)))
        train(objective, batches, settings.schedule, run)
        network = objective.network.half().float()  # half precision halves the package
    save_model(network.half(), work / "model", typical_crops(batches))
    if hands.exists():
        from refining import train_refiner

        train_refiner(hands, work)
    print(f"Wrote {work / 'model'}. If benchmarks/quality finds it clearly better, copy its files to {SHIPPED}.")


def _pools(work: Path) -> Pools:
    """Decoded, or the GPU would wait for its batches."""

    def table(name: str) -> Iterator[Sample]:
        return map(Sample.from_row, read_rows([work / "set" / f"{name}.parquet"]))

    spooled = Pools.spooled(work, table("photos"), table("renders"))
    return Pools(
        photos={domain: pool.decoded() for domain, pool in spooled.photos.items()},
        renders={domain: pool.decoded() for domain, pool in spooled.renders.items()},
        rooms=[room.decoded_image() for room in table("rooms")],
        real=RealGear(cutouts=read_cutouts(work / "set/objects")),
        labelled=Pool(work / "labelled.arrow", table("labelled")).decoded(),
    )


def _first_weights(work: Path) -> Path:
    """Those of version 0.3.0."""
    if not (file := work / "start" / WEIGHTS).exists():
        with atomic(file) as partial:
            partial.write_bytes(subprocess.check_output(["git", "show", FIRST_WEIGHTS], cwd=Path(__file__).parent))
    return file.parent


def _without_deep_stem(first: FindAndPaint) -> FindAndPaint:
    """That block's cost pays for the layers at stride 2."""
    network = FindAndPaint(**first.config | {"deep_stem": False})
    network.load_state_dict(first.state_dict(), strict=False)
    return network


if __name__ == "__main__":
    parser = ArgumentParser(usage=__doc__)
    for name in ("hands", "work"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    for flag in ("--further", "--pack"):
        parser.add_argument(flag, action="store_true")
    main(**vars(parser.parse_args()))
