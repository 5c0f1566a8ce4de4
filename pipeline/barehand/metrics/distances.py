"""FID and KID between two sets of features, [N, D] each, in float64."""

from typing import NamedTuple

import numpy as np

KID_SUBSETS = 100
KID_SUBSET_SIZE = 1000
KID_SHARED_KERNEL_COUNT = 5000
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
    subsets = np.array([[rng.choice(len(x), size, replace=False) for x in (a, b)] for _ in range(KID_SUBSETS)])
    # The subsets of small sets overlap so much that one kernel for all of them is several times less work.
    groups = np.split(subsets, 1 if max(len(a), len(b)) <= KID_SHARED_KERNEL_COUNT else KID_SUBSETS)
    estimates = np.concatenate([_squared_mmds(a, b, group) for group in groups])
    return Kid(float(np.mean(estimates)), float(np.std(estimates)), size)


def distances(a: np.ndarray, b: np.ndarray) -> dict[str, float]:
    estimate = kid(a, b)
    return {
        "fid": fid(a, b),
        "kid": estimate.mean,
        "kid_spread": estimate.spread,
        "kid_subset": estimate.subset_size,
    }


def _squared_mmds(a: np.ndarray, b: np.ndarray, subsets: np.ndarray) -> np.ndarray:
    """An estimate for each of [S, 2, size] pairs of subsets, which are indices into `a` and `b`."""
    size = subsets.shape[2]
    (x, in_x), (y, in_y) = _drawn(a, subsets[:, 0]), _drawn(b, subsets[:, 1])
    within = kernel_sums(x, in_x, x, in_x) + kernel_sums(y, in_y, y, in_y)
    return within / (size * (size - 1)) - 2 * kernel_sums(x, in_x, y, in_y) / size**2


def kernel_sums(x: np.ndarray, in_x: np.ndarray, y: np.ndarray, in_y: np.ndarray) -> np.ndarray:
    """The cubic kernel, summed over each pair of subsets. No row is paired with itself."""
    kernel = (x @ y.T / x.shape[1] + 1) ** 3
    if x is y:
        np.fill_diagonal(kernel, 0)
    return ((in_x @ kernel) * in_y).sum(axis=1)


def _drawn(features: np.ndarray, subsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that any subset holds, and for each subset a 1 for each of its own."""
    rows = np.unique(subsets)
    return features[rows].astype(np.float64), np.array([np.isin(rows, subset) for subset in subsets], float)
