"""Eq 2: the tokenizer's objective."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, gumbel_softmax, mse_loss

from barehand import config
from barehand.degrade.augment import moved_structure, random_move
from barehand.nets.discriminator import PatchDiscriminator
from barehand.nets.tokenizer import FINAL_TEMPERATURE, Tokenizer
from barehand.render.maps import Maps
from barehand.store.spool import Spool
from barehand.train.batches import Arrays
from barehand.train.objective import Batch, Losses, Objective

SCALES = 3


def kl_from_uniform(logits: Tensor) -> Tensor:
    """L_kl, averaged over patches."""
    return (logits.softmax(dim=1) * (logits.log_softmax(dim=1) + math.log(logits.shape[1]))).sum(dim=1).mean()


def annealed(step: int, settings: config.Tokenizer) -> tuple[float, float]:
    """The Gumbel temperature, falling from 1, and the KL weight, rising from 0."""
    done = min(1, step / settings.anneal_steps)
    return 1 + done * (FINAL_TEMPERATURE - 1), done * settings.kl


def least_squares(scores: list[Tensor], label: float) -> Tensor:
    """The PatchGAN's loss, averaged over its scales."""
    return torch.stack([(score - label).square().mean() for score in scores]).mean()


@dataclass(frozen=True)
class PriorBatches:
    priors: Spool
    structure: config.Structure
    batch: int

    def __call__(self, rng: np.random.Generator) -> Arrays:
        rows = (self.priors[int(index)] for index in rng.integers(len(self.priors), size=self.batch))
        maps = (Maps.from_row(row).picture(self.structure) for row in rows)
        return {"structure": np.stack([moved_structure(m, self.structure, random_move(rng, len(m))) for m in maps])}


class TokenizerObjective(Objective):
    model: Tokenizer

    def __init__(self, settings: config.Tokenizer) -> None:
        super().__init__()
        self.settings = settings
        self.model = Tokenizer(settings.backbone, settings.width, settings.codebook)
        self.discriminators = nn.ModuleList(PatchDiscriminator(3, settings.discriminator_width) for _ in range(SCALES))

    def players(self) -> dict[str, nn.Module]:
        return {"tokenizer": self.model, "discriminators": self.discriminators}

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        truth, judged = batch["structure"], self.settings.judged
        temperature, kl_weight = annealed(step, self.settings)
        logits = self.model.logits(truth)
        rebuilt = self.model.decoder(gumbel_softmax(logits, temperature, dim=1))
        yield {
            "kl": kl_weight * kl_from_uniform(logits),
            "reconstruction": mse_loss(rebuilt, truth),
            "fool": self.settings.adversarial * least_squares(self._scores(rebuilt[:judged]), 1),
        }
        fake, real = self._scores(rebuilt[:judged].detach()), self._scores(truth[:judged])
        yield {"judge": least_squares(fake, 0) + least_squares(real, 1)}

    def preview(self, batch: Batch) -> list[Tensor]:
        return [batch["structure"], self.model.decoder(self.model(batch["structure"]))]

    def _scores(self, maps: Tensor) -> list[Tensor]:
        return [judge(avg_pool2d(maps, 2**scale)) for scale, judge in enumerate(self.discriminators)]
