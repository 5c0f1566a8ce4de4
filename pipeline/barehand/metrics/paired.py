"""Errors against a known truth."""

from collections.abc import Iterable
from statistics import fmean

import numpy as np

from barehand.sources.sample import Sample

MAX_PSNR = 60.0


def psnr(image: np.ndarray, truth: np.ndarray, region: np.ndarray) -> float:
    """Decibels over the pixels where `region` is not 0. Equal images score MAX_PSNR, so that means are finite."""
    error = np.square(image[region > 0].astype(float) - truth[region > 0]).mean()
    return min(MAX_PSNR, float(10 * np.log10(255**2 / (error + 1e-9))))


def cover_psnr(samples: Iterable[Sample]) -> dict[str, float]:
    """Mean PSNR against the bare twin, in the pixels that markers or objects covered."""
    layers = ((sample.decoded_image(), sample.pixels("twin"), sample.pixels("cover")) for sample in samples)
    scores = [
        psnr(image, twin, cover)
        for image, twin, cover in layers
        if twin is not None and cover is not None and cover.any()
    ]
    return {"psnr": fmean(scores), "paired": len(scores)} if scores else {}


def iou(a: np.ndarray, b: np.ndarray) -> float:
    """Of two boolean masks; 1 if both are empty."""
    union = np.count_nonzero(a | b)
    return np.count_nonzero(a & b) / union if union else 1.0
