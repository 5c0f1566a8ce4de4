"""The crops that training draws from."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from barehand.config import DOMAINS, Domain, Structure
from barehand.degrade.augment import moved, random_move
from barehand.degrade.canvas import NOTHING_REAL, RealGear
from barehand.degrade.example import Example
from barehand.hand.sample import SCHEMA, Sample
from barehand.hardware import side_by_side
from barehand.store.arrow import ArrowRows

Move = Callable[[np.random.Generator, int], np.ndarray]


class Pool:
    def __init__(self, path: Path, samples: Iterable[Sample], structure: Structure = "normal") -> None:
        self.rows = ArrowRows.spooled(path, SCHEMA, map(Sample.to_row, samples))
        self.structure = structure
        self._places = np.arange(len(self.rows))
        self._decoded: list[Example] = []

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> Example:
        if self._decoded:
            return self._decoded[index]
        return Example.from_sample(Sample.from_row(self.rows[int(self._places[index])]), self.structure)

    def decoded(self) -> "Pool":
        """In memory, at nearly 1 MB a crop of 256 px. Its batches are a third quicker to make."""
        pool = copy(self)
        pool._decoded = list(side_by_side(self.__getitem__, range(len(self))))
        return pool

    def part(self, places: np.ndarray) -> "Pool":
        part = copy(self)
        part._places = self._places[places]
        return part

    def draw(self, rng: np.random.Generator, move: Move = random_move) -> Example:
        """A random crop, flipped, turned and scaled."""
        example = self[int(rng.integers(len(self)))]
        return moved(example, move(rng, len(example.image)))


@dataclass(frozen=True)
class Pools:
    photos: dict[Domain, Pool]  # the training split of the user's sources; any but bare may be empty
    renders: dict[Domain, Pool]  # with twins and true structure
    rooms: Sequence[np.ndarray] = ()  # pictures without hands, of the crops' size
    real: RealGear = NOTHING_REAL
    labelled: Pool | None = None  # photos of real markers, with their cover and an inpainted twin

    @classmethod
    def spooled(
        cls, work: Path, photos: Iterable[Sample], renders: Iterable[Sample], real: RealGear = NOTHING_REAL
    ) -> "Pools":
        """Each sample names its domain. Without photos of bare hands, rendered ones stand in."""
        own, drawn = _by_domain(work / "photos", photos), _by_domain(work / "renders", renders)
        return cls(own if len(own["bare"]) else own | {"bare": drawn["bare"]}, drawn, real=real)

    def photos_or_renders(self, domain: Domain) -> Pool:
        return self.photos[domain] if len(self.photos[domain]) else self.renders[domain]


def _by_domain(stem: Path, samples: Iterable[Sample]) -> dict[Domain, Pool]:
    domains: list[Domain | None] = []

    def noted(sample: Sample) -> Sample:
        domains.append(sample.domain)
        return sample

    pool = Pool(stem.with_suffix(".arrow"), map(noted, samples))
    return {domain: pool.part(np.flatnonzero(np.array(domains, object) == domain)) for domain in DOMAINS}
