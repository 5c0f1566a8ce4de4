"""Translating tables of crops."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path

import cv2
import numpy as np

from barehand.config import Domain
from barehand.media.images import encode_png
from barehand.recovery.translators import Translator
from barehand.sources.crops import read_samples, write_samples
from barehand.sources.domains import Catalogue
from barehand.sources.sample import Sample
from barehand.store.parallel import map_shards
from barehand.store.shards import shard_paths, shards_in

BATCH = 16


def translated(samples: Iterable[Sample], translator: Translator, remove: Domain) -> Iterator[Sample]:
    """The same samples, labels and all, with the recovered image and its matte. Padding stays black."""
    remaining = iter(samples)
    while batch := list(islice(remaining, BATCH)):
        images, mattes = translator(np.stack([sample.decoded_image() for sample in batch]), remove)
        for sample, image, matte in zip(batch, images, mattes, strict=True):
            if (inside := sample.pixels("inside")) is not None:
                image, matte = cv2.copyTo(image, inside), matte & inside
            yield replace(sample, image=encode_png(image), matte=encode_png(matte))


def translate_sources(catalogue: Catalogue, translator: Translator, out: Path, splits: set[str]) -> None:
    """Write `out/SOURCE` for each source, with its crops of the given splits.

    Bare hands are translated only for testing, to see that they come back unharmed.
    """
    build = partial(_translate_shard, catalogue, translator, splits)
    for name in catalogue.sources:
        crops = shards_in(catalogue.folder(name))
        # One process: torch already uses every core.
        map_shards(build, crops, shard_paths(out / name, len(crops)), f"translate {name}", workers=1)


def _translate_shard(catalogue: Catalogue, translator: Translator, splits: set[str], crops: Path, shard: Path) -> None:
    def is_wanted(sample: Sample) -> bool:
        return catalogue.split(sample) in (splits & {"test"} if catalogue.domain(sample) == "bare" else splits)

    runs = groupby(filter(is_wanted, read_samples([crops])), key=catalogue.domain)
    results = (translated(run, translator, "markers" if domain == "bare" else domain) for domain, run in runs)
    write_samples(shard, chain.from_iterable(results))
