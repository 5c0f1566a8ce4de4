"""Train the shipped model from scratch: `make model HANDS=...`. Run it again to resume.

It needs no DVC and no pretrained network, so that it runs on a bare GPU box.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import torch
from photos import MARGIN, SIZE, is_held_out, prepared_photos, rooms

from barehand.config import DOMAINS, Compact, Dad, Partner, Schedule
from barehand.degrade.example import Example
from barehand.device import pick_device
from barehand.hand.open_hand import open_hand_folder
from barehand.media.images import encode_png
from barehand.recovery.translators import model_folder
from barehand.render.photo_sets import render_table
from barehand.render.priors import Studio
from barehand.sources.crops import read_table
from barehand.sources.sample import Sample
from barehand.train.compact import CompactObjective, compact_batches
from barehand.train.loop import Run, train
from barehand.train.pools import Pool, Pools
from barehand.train.weights import save_network

RENDERS = {"bare": 200, "markers": 2000, "objects": 1000}
MARKERS = {"balls": 0.2, "stickers": 0.1, "paint": 0.16, "tape": 0.12, "rings": 0.33, "gloves": 0.16}
MARKERS |= {"sensors": 0.14, "spot": 0.02, "line": 0.03, "region": 0.03}
SETTINGS = Compact(
    start=None,
    width=24,
    objects=0.1,
    window=1,
    rendered=0.08,
    untouched=0.18,
    matte=1,
    structure=0.1,
    partner=Partner(MARKERS, widen=1, lifelike=True),
    dad=Dad(judged=4, discriminator_width=32, paired=2, background=1, adversarial=0.002),
    schedule=Schedule(8000, 96, "muon", learning_rate=0.004, anneal=True, ema=0.995, checkpoint_steps=1000),
)


class DecodedPool(Pool):
    """A GPU waits for the CPU's batches, a third of whose time would go to decoding."""

    def __init__(self, path: Path, samples: Iterable[Sample]) -> None:
        super().__init__(path, samples)
        self.examples = [Pool.__getitem__(self, index) for index in range(len(self))]

    def __getitem__(self, index: int) -> Example:
        return self.examples[index]


def training_pools(hands: Path, work: Path) -> Pools:
    kept = [sample for sample in prepared_photos(hands, work) if not is_held_out(sample)]
    studio, photos, renders = Studio(open_hand_folder(), SIZE, MARGIN, seed=0), {}, {}
    for domain in DOMAINS:
        photos[domain] = DecodedPool(work / f"{domain}.arrow", (sample for sample in kept if sample.domain == domain))
        render_table(studio, f"model-{domain}", domain, RENDERS[domain], work / domain)
        renders[domain] = Pool(work / f"renders-{domain}.arrow", read_table(work / domain))
    return Pools(photos, renders, rooms(hands))


def main(hands: Path, work: Path) -> None:
    pools, samples = training_pools(hands, work), work / "samples.png"
    torch.manual_seed(0)
    objective = CompactObjective(SETTINGS, SIZE, MARGIN)
    run = Run("model", work / "checkpoint.pt", 0, pick_device(), lambda _, grid: samples.write_bytes(encode_png(grid)))
    train(objective, compact_batches(pools, SETTINGS), SETTINGS.schedule, run)
    save_network(objective.model.half(), model_folder("shipped"))  # half precision halves the package


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
