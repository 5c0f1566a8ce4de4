"""Syn-Pix2pix: pix2pix (Isola et al., 2017) on the partner domain's pairs alone."""

from collections.abc import Iterator

import torch
from torch import nn

from barehand.nets.discriminator import PatchDiscriminator
from barehand.train.frozen import Frozen
from barehand.train.objective import Batch, Losses, masked_mean
from barehand.train.paradigm import Paradigm, fooling, judging

# Of a squared error, as §3.2 has it. Under an absolute one, a generator that starts as the identity stays so.
PAIRED_WEIGHT = 100


class Pix2pixObjective(Paradigm):
    def __init__(self, generator: nn.Module, judge_width: int, sketch: Frozen | None = None) -> None:
        super().__init__(generator, sketch)
        self.judge = PatchDiscriminator(6, judge_width)

    def players(self) -> dict[str, nn.Module]:
        return {"translator": self.model, "discriminator": self.judge}

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        marked, bare, inside = batch["image"], batch["bare"], batch["inside"]
        restored = self.restored(marked)
        fake, real = (torch.cat([marked, result], dim=1) * inside for result in (restored, bare))
        yield {
            "paired": PAIRED_WEIGHT * masked_mean((restored - bare).square(), inside),
            "fool": fooling(self.judge, fake),
        }
        yield {"judge": judging(self.judge, fake, real)}
