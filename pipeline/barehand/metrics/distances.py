"""FID and KID between two sets of features, [N, D] each, in float64."""

from typing import NamedTuple

import numpy as np

KID_SUBSETS = 100
KID_SUBSET_SIZE = 1000
# FID falls as sets grow. Below this count it can only be compared at equal counts.
FID_TRUSTED_COUNT = 2048
MIN_COUNT = 4


def fid(a: np.ndarray, b: np.ndarray) -> float:
    """With covariances AᵀA and BᵀB, the trace of their product's square root is the nuclear norm of ABᵀ.

    Unlike `sqrtm`, that is real and exact when there are fewer images than features.
    """
    a, b = a.astype(np.float64), b.astype(np.float64)
    root_a, root_b = (np.linalg.qr(x - x.mean(axis=0), mode="r") / np.sqrt(len(x) - 1) for x in (a, b))
    means = np.square(a.mean(axis=0) - b.mean(axis=0)).sum()
    overlap = np.linalg.norm(root_a @ root_b.T, "nuc")
    return float(means + np.square(root_a).sum() + np.square(root_b).sum() - 2 * overlap)


class Kid(NamedTuple):
    mean: float  # unbiased, so it can be negative
    spread: float  # the standard deviation over subsets
    subset_size: int


def kid(a: np.ndarray, b: np.ndarray, seed: int = 0) -> Kid:
    """Subsets hold at most half of the smaller set, so that they differ and the spread means something."""
    size = min(KID_SUBSET_SIZE, len(a) // 2, len(b) // 2)
    rng = np.random.RandomState(seed)  # draws the subsets that torch-fidelity draws
    estimates = [
        _squared_mmd(*(x[rng.choice(len(x), size, replace=False)].astype(np.float64) for x in (a, b)))
        for _ in range(KID_SUBSETS)
    ]
    return Kid(float(np.mean(estimates)), float(np.std(estimates)), size)


def distances(a: np.ndarray, b: np.ndarray) -> dict[str, float]:
    estimate = kid(a, b)
    return {
        "fid": fid(a, b),
        "kid": estimate.mean,
        "kid_spread": estimate.spread,
        "kid_subset": estimate.subset_size,
    }


def _squared_mmd(a: np.ndarray, b: np.ndarray) -> float:
    count, dimensions = a.shape
    aa, bb, ab = ((x @ y.T / dimensions + 1) ** 3 for x, y in ((a, a), (b, b), (a, b)))
    within = (aa.sum() - aa.trace() + bb.sum() - bb.trace()) / (count * (count - 1))
    return within - 2 * ab.mean()
