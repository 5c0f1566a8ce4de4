"""Randomness that depends on what is being made, never on the worker or the order of work."""

import hashlib

import numpy as np


def seed_for(*keys: int | str) -> int:
    return int.from_bytes(hashlib.sha256(repr(keys).encode()).digest()[:8])


def rng_for(*keys: int | str) -> np.random.Generator:
    return np.random.default_rng(seed_for(*keys))
