"""DAD's batches: pairs whose bare image is known, and degraded photos whose bare image is not."""

from dataclasses import dataclass, replace

import numpy as np

from barehand.config import MODES, Domain, Partner
from barehand.degrade.augment import blurred
from barehand.degrade.example import Example
from barehand.degrade.partner import degraded
from barehand.train.batches import Arrays, stacked
from barehand.train.pools import Pools


@dataclass(frozen=True)
class DadBatches:
    """Keys are an `Example`'s layers and `mode`, for the pairs, and the same after `unpaired_`.

    The first `judged` pairs are the paper's kind, a bare photo and its partner, and the discriminators see
    each beside an unpaired photo of the same mode. The other pairs may also be renders or be left untouched.
    """

    pools: Pools
    partner: Partner
    pairs: int
    judged: int
    modes: tuple[Domain, ...] = MODES
    rendered: float = 0
    untouched: float = 0

    def __call__(self, rng: np.random.Generator) -> Arrays:
        modes = [self.modes[index] for index in rng.integers(len(self.modes), size=self.pairs)]
        judged = modes[: self.judged]
        pairs = [self._partner(mode, rng) for mode in judged]
        pairs += [self._any_pair(mode, rng) for mode in modes[self.judged :]]
        unpaired = [self.pools.photos_or_renders(mode).draw(rng) for mode in judged]
        return _arrays(pairs, modes, rng) | _arrays(unpaired, judged, rng, "unpaired_")

    def _partner(self, mode: Domain, rng: np.random.Generator) -> Example:
        return degraded(self.pools.photos["bare"].draw(rng), mode, self.partner, rng)

    def _any_pair(self, mode: Domain, rng: np.random.Generator) -> Example:
        is_rendered = rng.random() < self.rendered
        if rng.random() >= self.untouched:
            return self.pools.renders[mode].draw(rng) if is_rendered else self._partner(mode, rng)
        # When markers are to go, a held object is to stay.
        domain: Domain = "objects" if mode == "markers" and rng.random() < 0.5 else "bare"
        example = (self.pools.renders[domain] if is_rendered else self.pools.photos_or_renders(domain)).draw(rng)
        return replace(example, bare=example.image, cover=np.zeros_like(example.cover))


def layers(example: Example) -> dict[str, np.ndarray]:
    return {name: getattr(example, name) for name in ("image", "bare", "hand", "cover", "inside", "structure")}


def _arrays(examples: list[Example], modes: list[Domain], rng: np.random.Generator, prefix: str = "") -> Arrays:
    items = [
        {**layers(blurred(example, rng)), "mode": MODES.index(mode)}
        for example, mode in zip(examples, modes, strict=True)
    ]
    return stacked(items, prefix)
