"""Adapting a model to one lab's markers, cameras and light, by DAD."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np
import torch

from barehand.compact.data import prepared, rendered
from barehand.compact.export import load_model, save_model
from barehand.compact.objective import CompactObjective
from barehand.compact.training import compact_batches, suited_to_own_gear, typical_crops
from barehand.config import DOMAINS, Compact, Domain, Schedule
from barehand.degrade.example import Example
from barehand.degrade.partner import degraded
from barehand.errors import BarehandError
from barehand.hand.sample import Sample
from barehand.hand.skeleton import moved_keypoints
from barehand.hand.tracks import Located
from barehand.media import video
from barehand.media.images import encode_png
from barehand.media.patch import Picture, Raster, size_of
from barehand.media.photo import read_photo
from barehand.media.warp import cut
from barehand.metrics.paired import psnr
from barehand.mocap.footage import Footage
from barehand.progress import notice
from barehand.recovery.batch import Plan
from barehand.recovery.detail import translate_crops
from barehand.recovery.frame import to_crop
from barehand.recovery.locate import Locator
from barehand.recovery.model import Model
from barehand.seeds import rng_for
from barehand.train.device import pick_device
from barehand.train.loop import Run, train
from barehand.train.pairs import DadBatches
from barehand.train.pools import Pools

RENDERS, SCORED = 200, 40
MAX_FRAMES_PER_CLIP = 500
HELD_OUT_RUN = 10  # neighbouring frames look alike, so every tenth run of this many hands is held out
UNHARMED_DB = 45

Scores = dict[str, tuple[str, str]]  # by measure: the old model's and the new one's


def finetune(start: Model, marked: Plan, bare: Plan | None, settings: Compact, out: Path) -> Scores:
    """Without bare footage, rendered hands stand in for it. `out.parent` holds the work, for resuming."""
    work, size, margin = out.parent, start.size, start.margin
    crops = chain(hand_crops(marked, "markers", start), hand_crops(bare, "bare", start) if bare else ())
    photos = prepared(crops, size, work / "photos")
    renders = rendered("finetune", dict.fromkeys(DOMAINS, RENDERS), size, margin, work / "renders")
    held_out: list[Sample] = []
    pools = Pools.spooled(work, _without_held_out(photos, held_out), _without_held_out(renders, held_out))

    network = load_model(start.folder)
    batches = suited_to_own_gear(compact_batches(pools, settings), network)
    torch.manual_seed(0)
    objective = CompactObjective(settings, size, margin, network)
    train(objective, batches, settings.schedule, Run("finetune", work / "checkpoint.pt", 0, pick_device()))
    save_model(objective.network, out, typical_crops(batches))
    old, new = (_scores(model, held_out, batches) for model in (start, Model(out, start.devices)))
    return {measure: (old[measure], new[measure]) for measure in old}


def finetune_settings(lab: Compact, steps: int) -> Compact:
    """Short and gentle, with more of each batch for the real footage than the lab profile gives it."""
    schedule = Schedule(steps, 6, "muon", learning_rate=1e-4, anneal=True, ema=0.99, checkpoint_steps=100)
    return replace(lab, objects=0.1, schedule=schedule, dad=replace(lab.dad, judged=2, adversarial=0.005))


def hand_crops(plan: Plan, domain: Domain, model: Model) -> Iterator[Sample]:
    """Every hand in the photos, and in evenly spaced frames of the clips."""
    count = 0
    for footage in plan.footage:
        try:
            for image, hands in _frames(footage, plan.locator, model):
                for crop in (_crop(image, hand, model) for hand in hands):
                    yield replace(crop, id=f"{domain}/{footage.name}#{count}", frame=count, domain=domain)
                    count += 1
        except BarehandError as error:
            raise BarehandError(f"{footage.name} in {plan.source}: {error}") from error
    if not count:
        raise BarehandError(f"no hand was found in {plan.source}; give --keypoints, or --cropped for crops")
    notice(f"{count} hands in {plan.source}")


def _frames(footage: Footage, locator: Locator, model: Model) -> Iterator[tuple[Picture, list[Located]]]:
    first, frames = footage.files[0], (Raster(read_photo(file)) for file in footage.files)
    if not (footage.numbers or video.is_video(first)):
        yield (photo := next(frames)), locator.in_photo(model, photo, footage)
        return
    count = len(footage.numbers) or video.estimated_frames(first) or 0
    located = locator.in_clip(model, enumerate(frames if footage.numbers else video.shots(first)), footage)
    for glimpse, hands in islice(located, 0, None, 1 + count // MAX_FRAMES_PER_CLIP):
        yield glimpse.frame, hands


def _crop(image: Picture, hand: Located, model: Model) -> Sample:
    size, move = model.size, to_crop(hand.box, model.size, model.margin)
    keypoints = None if hand.keypoints is None else moved_keypoints(hand.keypoints, move)
    geometry = {"size": size, "affine": cv2.invertAffineTransform(move), "photo_size": size_of(image)}
    return Sample("", "own", encode_png(cut(image, move, size)), keypoints=keypoints, **geometry)


def _without_held_out(samples: Iterator[Sample], held_out: list[Sample]) -> Iterator[Sample]:
    for sample in samples:
        if sample.frame // HELD_OUT_RUN % 10 != 1:
            yield sample
        elif sum((other.source, other.domain) == (sample.source, sample.domain) for other in held_out) < SCORED:
            held_out.append(sample)


def _scores(model: Model, held_out: list[Sample], batches: DadBatches) -> dict[str, str]:
    def recovered(image: np.ndarray) -> np.ndarray:
        return translate_crops(model, image[None], "markers")[0][0]

    def of(domain: Domain, is_own: bool) -> list[Example]:
        return [Example.from_sample(s) for s in held_out if s.domain == domain and (s.source == "own") == is_own]

    marked, bare = of("markers", is_own=True), of("bare", is_own=True) or of("bare", is_own=False)
    dressed = [
        degraded(hand, "markers", batches.partner, rng_for(n), batches.pools.real) for n, hand in enumerate(bare)
    ]
    decibels = np.mean([psnr(recovered(hand.image), hand.bare, hand.inside) for hand in dressed])
    unharmed = sum(psnr(recovered(hand.image), hand.image, hand.inside) >= UNHARMED_DB for hand in bare)
    found = sum((recovered(hand.image) != hand.image).any() for hand in marked)
    return {
        "marked hands on which gear is found": f"{found} of {len(marked)}",
        "bare hands that come to no harm": f"{unharmed} of {len(bare)}",
        "PSNR on bare hands with synthetic gear": f"{decibels:.1f} dB",
    }
