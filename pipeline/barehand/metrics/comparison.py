"""How close each translator brings a domain to bare hands."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import cv2
import numpy as np

from barehand.metrics.distances import MIN_COUNT, distances
from barehand.metrics.features import Extractor
from barehand.metrics.paired import psnr, twin_psnr
from barehand.sources.sample import Sample

Scores = dict[str, Any]
UNHARMED_PSNR = 45


def masked_images(samples: Sequence[Sample]) -> Iterator[np.ndarray]:
    """Each image on black outside its silhouette. One that has no silhouette stays as it is."""
    for sample in samples:
        image = sample.decoded_image()
        silhouette = sample.silhouette(len(image))
        yield image if silhouette is None else cv2.copyTo(image, silhouette)


def census(samples: Sequence[Sample]) -> dict[str, int]:
    unmasked = sum(not sample.has_silhouette for sample in samples)
    return {"count": len(samples), "unmasked": unmasked}


def set_distances(a: Sequence[Sample], b: Sequence[Sample], extractors: Sequence[Extractor]) -> Scores:
    """FID and KID by extractor, or nothing if either set is too small for them."""
    if min(len(a), len(b)) < MIN_COUNT:
        return {}
    return {
        extractor.name: distances(extractor(masked_images(a)), extractor(masked_images(b))) for extractor in extractors
    }


def domain_scores(
    inputs: Sequence[Sample],
    outputs: Mapping[str, Sequence[Sample]],
    bare: Sequence[Sample],
    extractors: Sequence[Extractor],
) -> Scores:
    """Every method is masked by its input's silhouette, so none gains by moving the hand's outline."""
    methods = {"input": inputs} | {
        name: [replace(before, image=after.image) for before, after in zip(inputs, samples, strict=True)]
        for name, samples in outputs.items()
    }
    scores = {name: twin_psnr(samples) | set_distances(samples, bare, extractors) for name, samples in methods.items()}
    return {**census(inputs), "methods": scores}


def unharmed_share(bare: Sequence[Sample], outputs: Sequence[Sample]) -> float:
    """The share of bare hands that a translator returns as good as unchanged."""

    def is_unharmed(before: Sample, after: Sample) -> bool:
        image, inside = before.decoded_image(), before.pixels("inside")
        return (
            psnr(after.decoded_image(), image, np.ones(image.shape[:2]) if inside is None else inside) >= UNHARMED_PSNR
        )

    return fmean(map(is_unharmed, bare, outputs))
