"""The crops that training draws from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from barehand.config import Domain, Structure
from barehand.degrade.augment import moved, random_move
from barehand.degrade.example import Example
from barehand.sources.sample import SCHEMA, Sample
from barehand.store.spool import Spool


class Pool:
    def __init__(self, path: Path, samples: Iterable[Sample], structure: Structure = "normal") -> None:
        self.rows = Spool(path, SCHEMA, map(Sample.to_row, samples))
        self.structure = structure

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Example:
        return Example.from_sample(Sample.from_row(self.rows[index]), self.structure)

    def draw(self, rng: np.random.Generator) -> Example:
        """A random crop, flipped, turned and scaled."""
        example = self[int(rng.integers(len(self)))]
        return moved(example, random_move(rng, len(example.image)))


@dataclass(frozen=True)
class Pools:
    photos: dict[Domain, Pool]  # the training split of the user's sources; any but bare may be empty
    renders: dict[Domain, Pool]  # with twins and true structure
    rooms: Sequence[np.ndarray] = ()  # pictures without hands, of the crops' size
    pigments: Sequence[np.ndarray] = ()  # RGB in [0, 1]: colours that the real markers have

    def photos_or_renders(self, domain: Domain) -> Pool:
        return self.photos[domain] if len(self.photos[domain]) else self.renders[domain]
