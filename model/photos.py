"""The shipped model's photos: cropped, fitted and outlined, and split into what trains and what is held out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from barehand.config import Fit
from barehand.hand.open_hand import open_hand_folder
from barehand.media.photo import read_photo
from barehand.render.fits import FitJob, fit_shard, with_fits
from barehand.sources.crop import crop
from barehand.sources.crops import read_samples, write_samples
from barehand.sources.outline import outlined
from barehand.sources.readers import read_source
from barehand.sources.sample import Sample
from barehand.store.parallel import chunks, map_shards
from barehand.store.shards import shard_paths

SIZE, MARGIN = 256, 1.5
# Every nth photo is taken: the green screen's are of a few hands in three poses.
SOURCES = {"bare/hagrid": 1, "bare/asl": 1, "bare/ti1k": 1, "bare/green-screen": 2, "occluded/cartons": 1}
RINGED = set(np.array(Path(__file__).with_name("ringed.txt").read_text().partition("\n")[2].split(), int))


def prepared_photos(hands: Path, work: Path) -> Iterator[Sample]:
    """Each with its domain. Left among the bare hands, the ones with rings would teach the model to keep rings."""
    listed = [
        replace(sample, domain=_domain(sample))
        for folder, every in SOURCES.items()
        for sample in read_source(hands / folder, Path(folder).name, "coco")[::every]
    ]
    jobs = [listed[part.start : part.stop] for part in chunks(len(listed), 105)]
    shards = shard_paths(work / "photos", len(jobs))
    map_shards(partial(_prepare, open_hand_folder()), jobs, shards, "photos")
    return read_samples(shards)


def is_held_out(sample: Sample) -> bool:
    """Every tenth run of 25 photos. Thresholds are chosen on these."""
    return sample.frame // 25 % 10 == 9


def rooms(hands: Path) -> list[np.ndarray]:
    return [cv2.resize(read_photo(file), (SIZE, SIZE)) for file in sorted((hands / "backgrounds").glob("*.jpg"))]


def _domain(sample: Sample) -> str:
    if sample.source == "cartons":
        return "objects"
    return "markers" if sample.source == "hagrid" and int(sample.image.stem) in RINGED else "bare"


def _prepare(hand_model: Path, listed: list[Sample], shard: Path) -> None:
    crops, files = (
        [crop(sample, SIZE, MARGIN) for sample in listed],
        [shard.with_suffix(s) for s in (".crops", ".fits")],
    )
    write_samples(files[0], crops)
    fit_shard(hand_model, False, SIZE, Fit(max_error=0.05), FitJob(files[0]), files[1])
    fitted = with_fits(crops, read_samples(files[1:]))
    write_samples(shard, (outlined(sample) if sample.domain == "bare" else sample for sample in fitted))
