"""The shipped model's photos: cropped, fitted and outlined, and split into what trains and what is held out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from barehand.config import Fit
from barehand.hand.open_hand import open_hand_folder
from barehand.hand.skeleton import finger_width, labelled_bones
from barehand.media.images import encode_png
from barehand.media.photo import read_photo
from barehand.render.fits import FitJob, fit_shard, with_fits
from barehand.sources.crop import crop
from barehand.sources.crops import read_samples, write_samples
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
    write_samples(shard, map(_outlined, with_fits(crops, read_samples(files[1:]))))


def _outlined(sample: Sample) -> Sample:
    """A fitted mesh is some pixels off, and gloves and backdrops need the true outline. GrabCut finds it."""
    if sample.domain != "bare":
        return sample
    image, rough, inside = sample.decoded_image(), sample.silhouette(SIZE), sample.pixels("inside")
    finger = finger_width(sample.keypoints)
    outside, within = (cv2.distanceTransform(side, cv2.DIST_L2, 3) / finger for side in (~rough, rough))
    labels = np.select(
        [within > 0.5, within > 0, outside < 0.6], [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD
    ).astype(np.uint8)
    cv2.polylines(labels, list(labelled_bones(sample.keypoints).round().astype(np.int32)), False, cv2.GC_FGD)
    x, y, width, height = cv2.boundingRect(np.uint8(outside < 1.2) & (1 if inside is None else inside))
    window, mask = np.s_[y : y + height, x : x + width], np.zeros_like(rough)
    cv2.setRNGSeed(0)
    found = cv2.grabCut(image[window].copy(), labels[window].copy(), None, None, None, 2, cv2.GC_INIT_WITH_MASK)[0]
    mask[window] = 255 * np.isin(found, [cv2.GC_FGD, cv2.GC_PR_FGD])
    return replace(sample, mask=encode_png(cv2.medianBlur(mask, 5)))
