"""Batches of single images, for the modules that learn where a hand is and what shape it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from barehand.config import MODES, Domain, Partner
from barehand.degrade.augment import blurred
from barehand.degrade.canvas import NOTHING_REAL, RealGear
from barehand.degrade.partner import degraded
from barehand.train.batches import Arrays, stacked
from barehand.train.pools import Pool

DEGRADED_SHARE = 0.4


@dataclass(frozen=True)
class Views:
    """Keys: `image`, `structure`, `inside`, and `visible`, the hand less what an object hides of it.

    Each group is drawn from equally often, however small. Bare hands are sometimes given a partner's marks.
    """

    groups: Sequence[Mapping[Domain, Pool]]
    partner: Partner
    batch: int
    real: RealGear = NOTHING_REAL

    def __call__(self, rng: np.random.Generator) -> Arrays:
        groups = [group for group in self.groups if any(map(len, group.values()))]
        return stacked([self._view(groups[rng.integers(len(groups))], rng) for _ in range(self.batch)])

    def _view(self, pools: Mapping[Domain, Pool], rng: np.random.Generator) -> Arrays:
        sizes = np.array([len(pool) for pool in pools.values()])
        domain = list(pools)[rng.choice(len(pools), p=sizes / sizes.sum())]
        example = pools[domain].draw(rng)
        if domain == "bare" and rng.random() < DEGRADED_SHARE:
            domain = MODES[rng.integers(len(MODES))]
            example = degraded(example, domain, self.partner, rng, self.real)
        example = blurred(example, rng)
        visible = np.minimum(example.hand, ~example.cover) if domain == "objects" else example.hand
        return {"image": example.image, "structure": example.structure, "inside": example.inside, "visible": visible}
