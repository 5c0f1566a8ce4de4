"""Eq 4, on images whose structure is known; then Eq 6 as well, on any image."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from barehand.config import Finetune, TokenLoss
from barehand.nets.sketcher import Sketcher
from barehand.train.batches import Arrays, MakeBatch
from barehand.train.frozen import Eye, Frozen
from barehand.train.objective import Batch, Losses, Objective


def token_loss(logits: Tensor, tokens: Tensor, kind: TokenLoss) -> Tensor:
    """One term of Eq 4, against the tokenizer's probabilities."""
    return cross_entropy(logits, tokens) if kind == "cross_entropy" else mse_loss(logits.softmax(dim=1), tokens)


def fixed_point_loss(once: Tensor, twice: Tensor) -> Tensor:
    """Eq 6. S(X) is the target: chasing S[S(X)] instead would make each sketch drift after a blurrier one."""
    return mse_loss(twice, once.detach())


class SketcherObjective(Objective):
    model: Sketcher

    def __init__(self, sketcher: Sketcher, eye: Eye, tokenizer: Frozen, kind: TokenLoss) -> None:
        super().__init__()
        self.model = sketcher.requires_grad_(True).train()
        self.model.decoder.requires_grad_(False)
        self.eye = eye
        self.tokenizer = tokenizer
        self.kind = kind

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        yield self.supervised(batch)[0]

    def supervised(self, batch: Batch) -> tuple[Losses, Tensor, Tensor]:
        """Eq 4's terms, the true tokens, and the logits for the photos followed by those for their maps."""
        tokens = self.tokenizer(batch["structure"])
        logits = self.model.logits(*self.eye(torch.cat([batch["image"], batch["structure"]])))
        of_photos, of_maps = (token_loss(half, tokens, self.kind) for half in logits.chunk(2))
        return {"from_photo": of_photos, "from_map": of_maps}, tokens, logits

    def preview(self, batch: Batch) -> list[Tensor]:
        return [batch["image"], self.model(*self.eye(batch["image"])), batch["structure"]]


@dataclass(frozen=True)
class FixedPointBatches:
    labelled: MakeBatch
    unlabelled: MakeBatch

    def __call__(self, rng: np.random.Generator) -> Arrays:
        return self.labelled(rng) | {"unlabelled": self.unlabelled(rng)["image"]}


class FixedPointObjective(SketcherObjective):
    """A constant map would minimise Eq 6 alone, so Eq 4 and Eq 2's reconstruction stay in the loss."""

    def __init__(self, sketcher: Sketcher, eye: Eye, tokenizer: Frozen, kind: TokenLoss, weights: Finetune) -> None:
        super().__init__(sketcher, eye, tokenizer, kind)
        self.model.requires_grad_(True)
        self.weights = weights

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        losses, tokens, logits = self.supervised(batch)
        # F_s learns to rebuild the true map from the true tokens, and from those that E_s gives it.
        rebuilt = self.model.decoder(torch.cat([tokens, logits.softmax(dim=1)]))
        with torch.no_grad():
            once = self.model(*self.eye(batch["unlabelled"])).clamp(-1, 1)
        twice = self.model(*self.eye(once, remember=False))
        yield losses | {
            "reconstruction": self.weights.reconstruction * mse_loss(rebuilt, batch["structure"].repeat(3, 1, 1, 1)),
            "fixed_point": self.weights.fixed_point * fixed_point_loss(once, twice),
        }
