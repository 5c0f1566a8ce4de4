"""DAD's batches: pairs whose bare image is known, and degraded photos whose bare image is not."""

from dataclasses import dataclass, replace

import numpy as np

from barehand.config import MODES, Domain, Partner
from barehand.degrade.augment import blurred, loose_move, random_move
from barehand.degrade.camera import filmed, in_a_lab
from barehand.degrade.canvas import Canvas
from barehand.degrade.example import Example
from barehand.degrade.markers import beads, transplanted_beads
from barehand.degrade.partner import degraded
from barehand.degrade.scene import clutter, darker_skin, decoys, elsewhere
from barehand.media.warp import warp
from barehand.train.batches import Arrays, stacked
from barehand.train.pools import Pool, Pools

LAYERS = ("image", "bare", "hand", "cover", "inside", "structure")
DARKENED_SHARE = 0.25
ELSEWHERE_SHARE = 0.35
HOLDING_SHARE = 0.15
LABELLED_SHARE = 0.18
WHOLE_SHARE = 0.15  # of the batches, which show whole crops whatever the window, as recovery will


def window_side(size: int, share: float) -> int:
    return max(64, round(share * size / 32) * 32)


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
    objects: float  # the share of examples whose mode is to remove objects
    rendered: float = 0
    untouched: float = 0
    window: float = 1  # the side of the part of each crop that is used, as a share of the crop's
    may_hold: bool = True  # an object that is to stay. Not for a translator that removes both and is not told which

    def __call__(self, rng: np.random.Generator) -> Arrays:
        modes = [MODES[int(rng.random() < self.objects)] for _ in range(self.pairs)]
        judged = modes[: self.judged]
        pairs = [self._partner(mode, rng) for mode in judged]
        pairs += [self._any_pair(mode, rng) for mode in modes[self.judged :]]
        unpaired = [self.pools.photos_or_renders(mode).draw(rng) for mode in judged]
        window = 1 if rng.random() < WHOLE_SHARE else self.window
        return self._arrays(pairs, modes, window, rng) | self._arrays(unpaired, judged, window, rng, "unpaired_")

    def _bare(self, mode: Domain, rng: np.random.Generator) -> Example:
        if not self.partner.lifelike:
            return self.pools.photos["bare"].draw(rng)
        example = self.pools.photos["bare"].draw(rng, loose_move)
        if rng.random() < DARKENED_SHARE:
            example = darker_skin(example, rng)
        if rng.random() < ELSEWHERE_SHARE:
            example = elsewhere(example, self._backdrop(len(example.image), rng), rng)
        return decoys(example, rng, may_hold=self.may_hold and mode == "markers", real=self.pools.real)

    def _backdrop(self, size: int, rng: np.random.Generator) -> np.ndarray:
        if not self.pools.rooms or rng.random() < 0.5:
            return clutter(rng, size)
        room = self.pools.rooms[int(rng.integers(len(self.pools.rooms)))]
        return warp(room, random_move(rng, size), size, extend=True)

    def _partner(self, mode: Domain, rng: np.random.Generator) -> Example:
        return degraded(self._bare(mode, rng), mode, self.partner, rng, self.pools.real)

    def _any_pair(self, mode: Domain, rng: np.random.Generator) -> Example:
        if self.pools.labelled and mode == "markers" and rng.random() < LABELLED_SHARE:
            return self._real_markers(self.pools.labelled, rng)
        is_rendered = rng.random() < self.rendered
        if rng.random() >= self.untouched:
            return self.pools.renders[mode].draw(rng) if is_rendered else self._partner(mode, rng)
        if mode == "objects" or not self.may_hold or rng.random() >= HOLDING_SHARE:
            return self.pools.renders["bare"].draw(rng) if is_rendered else self._bare(mode, rng)
        # When markers are to go, a held object is to stay.
        holding = (self.pools.renders["objects"] if is_rendered else self.pools.photos_or_renders("objects")).draw(rng)
        return replace(holding, bare=holding.image, cover=np.zeros_like(holding.cover))

    def _real_markers(self, labelled: Pool, rng: np.random.Generator) -> Example:
        """Labelled photos are few. Most times their markers move, or the finder would learn their places by heart."""
        host = self._bare("markers", rng) if rng.random() < 0.5 else labelled.draw(rng, loose_move)
        if host.cover.any():
            if rng.random() < 0.35:
                return host
            host = replace(host, image=host.bare, cover=np.zeros_like(host.cover))
            if rng.random() < 0.1:
                return host
        canvas = Canvas(host, rng)
        if rng.random() < 0.3:
            beads(canvas)
        else:
            transplanted_beads(canvas, labelled.draw(rng, loose_move))
        return replace(host, image=canvas.image, cover=canvas.cover)

    def _arrays(
        self, examples: list[Example], modes: list[Domain], window: float, rng: np.random.Generator, prefix: str = ""
    ) -> Arrays:
        items = []
        for example, mode in zip(examples, modes, strict=True):
            example = filmed(in_a_lab(example, rng), rng) if self.partner.lifelike else blurred(example, rng)
            size = len(example.image)
            side = window_side(size, window)
            top, left = rng.integers(size - side + 1, size=2)
            layers = {name: getattr(example, name)[top : top + side, left : left + side] for name in LAYERS}
            items.append(layers | {"mode": MODES.index(mode)})
        return stacked(items, prefix)
