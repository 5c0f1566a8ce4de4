"""How close each translator brings a domain to bare hands."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

import cv2
import numpy as np

from barehand.metrics.distances import MIN_COUNT, distances
from barehand.metrics.features import Extractor
from barehand.metrics.paired import psnr
from barehand.progress import counted
from barehand.sources.sample import Sample
from barehand.threads import batched, side_by_side

Scores = dict[str, Any]
Features = dict[str, np.ndarray]  # [N, D] by the name of their extractor
BATCH = 8
UNHARMED_PSNR = 45


def masked_images(samples: Iterable[Sample]) -> Iterator[np.ndarray]:
    """Each image on black outside its silhouette. One that has no silhouette stays as it is."""
    for sample in samples:
        image = sample.decoded_image()
        silhouette = sample.silhouette(len(image))
        yield image if silhouette is None else cv2.copyTo(image, silhouette)


def census(samples: Sequence[Sample]) -> dict[str, int]:
    unmasked = sum(not sample.has_silhouette for sample in samples)
    return {"count": len(samples), "unmasked": unmasked}


def masked_features(samples: Iterable[Sample], extractors: Sequence[Extractor]) -> Features:
    """Each image is decoded and masked once, for all extractors."""

    def features(batch: list[Sample]) -> Features:
        images = np.stack(list(masked_images(batch)))
        return {extractor.name: extractor(images) for extractor in extractors}

    parts = list(side_by_side(features, batched(samples, BATCH)))
    return {extractor.name: np.concatenate([part[extractor.name] for part in parts]) for extractor in extractors}


def feature_distances(a: Features, b: Features) -> Scores:
    """FID and KID by extractor, or nothing if either set is too small for them."""
    return {name: distances(a[name], b[name]) for name in a if min(len(a[name]), len(b[name])) >= MIN_COUNT}


def set_distances(a: Sequence[Sample], b: Sequence[Sample], extractors: Sequence[Extractor]) -> Scores:
    if min(len(a), len(b)) < MIN_COUNT:
        return {}
    return feature_distances(*(masked_features(counted(s, "features", "images", len(s)), extractors) for s in (a, b)))


def unharmed_share(bare: Sequence[Sample], outputs: Sequence[Sample]) -> float:
    """The share of bare hands that a translator returns as good as unchanged."""

    def is_unharmed(before: Sample, after: Sample) -> bool:
        image, inside = before.decoded_image(), before.pixels("inside")
        return (
            psnr(after.decoded_image(), image, np.ones(image.shape[:2]) if inside is None else inside) >= UNHARMED_PSNR
        )

    return fmean(map(is_unharmed, bare, outputs))
