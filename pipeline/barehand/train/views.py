"""Batches of single images, for the modules that learn where a hand is and what shape it has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from barehand.config import MODES, Domain, Partner
from barehand.degrade.augment import blurred
from barehand.degrade.partner import degraded
from barehand.train.batches import Arrays, stacked
from barehand.train.pools import Pool

DEGRADED_SHARE = 0.4


@dataclass(frozen=True)
class Views:
    """Keys: `image`, `structure`, `inside`, and `visible`, the hand less what an object hides of it.

    Each pool is drawn from equally often. Bare hands are sometimes given a partner's marks.
    """

    pools: Sequence[tuple[Domain, Pool]]
    partner: Partner
    batch: int

    def __call__(self, rng: np.random.Generator) -> Arrays:
        pools = [(domain, pool) for domain, pool in self.pools if len(pool)]
        return stacked([self._view(*pools[rng.integers(len(pools))], rng) for _ in range(self.batch)])

    def _view(self, domain: Domain, pool: Pool, rng: np.random.Generator) -> Arrays:
        example = pool.draw(rng)
        if domain == "bare" and rng.random() < DEGRADED_SHARE:
            domain = MODES[rng.integers(len(MODES))]
            example = degraded(example, domain, self.partner, rng)
        example = blurred(example, rng)
        visible = np.minimum(example.hand, ~example.cover) if domain == "objects" else example.hand
        return {"image": example.image, "structure": example.structure, "inside": example.inside, "visible": visible}
