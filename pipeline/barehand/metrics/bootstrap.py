"""The bootstrap, as weights. Row 0 is the sample itself, and each later row counts how often a resample drew each item.

Statistics that share their weights are paired, so their differences and ratios have honest, narrow intervals.
"""

import numpy as np

from barehand.metrics.distances import kernel_sums
from barehand.seeds import rng_for

Draws = np.ndarray  # [1 + resamples]: a statistic of the sample, then of each resample


def resampling(count: int, resamples: int, key: str) -> np.ndarray:
    """[1 + resamples, count]"""
    drawn = rng_for("bootstrap", key).multinomial(count, np.full(count, 1 / count), resamples)
    return np.vstack([np.ones(count), drawn])


def interval(draws: Draws) -> tuple[float, float, float]:
    """The statistic, and the ends of its 95% percentile interval. Resamples for which it is undefined are left out."""
    defined = draws[np.isfinite(draws)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
    return float(draws[0]), float(low), float(high)


def ratio(above: Draws, below: Draws) -> Draws:
    return above / np.where(below == 0, np.nan, below)


def mean(values: np.ndarray, weights: np.ndarray) -> Draws:
    return ratio(weights @ values, weights.sum(axis=1))


def crossed_mean(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Draws:
    """The mean of a matrix whose rows and columns are both samples, such as seeds and images."""
    return ratio(((rows @ values) * columns).sum(axis=1), rows.sum(axis=1) * columns.sum(axis=1))


def kid(a: np.ndarray, b: np.ndarray, of_a: np.ndarray, of_b: np.ndarray) -> Draws:
    """The unbiased KID between all of the features `a` and `b`. An image is never compared with its own copies."""
    a, b = a.astype(np.float64), b.astype(np.float64)

    def within(x: np.ndarray, weights: np.ndarray) -> Draws:
        return ratio(kernel_sums(x, weights, x, weights), weights.sum(axis=1) ** 2 - np.square(weights).sum(axis=1))

    between = ratio(kernel_sums(a, of_a, b, of_b), of_a.sum(axis=1) * of_b.sum(axis=1))
    return within(a, of_a) + within(b, of_b) - 2 * between
