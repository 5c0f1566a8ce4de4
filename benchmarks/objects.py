"""How well translators take unseen real objects out of test hands, and what they make of real grasps.

python benchmarks/objects.py HANDS OUT MODEL...

A MODEL is `shipped`, a compact model's folder, or a translator's folder in a chain of the study profile. Each is also
compared with the first. The sheets in OUT are to be looked at.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "model"))

import numpy as np

from barehand.compact.data import prepared
from barehand.degrade.canvas import Canvas, RealGear
from barehand.degrade.example import Example
from barehand.degrade.objects import held_object, read_cutouts
from barehand.evidence.estimators import mediapipe
from barehand.evidence.pose_tables import pck
from barehand.hand.detector import find_hands
from barehand.hand.sample import Sample
from barehand.media import video
from barehand.media.drawing import contact_sheet
from barehand.media.images import encode_png
from barehand.metrics.bootstrap import Draws, interval, mean, ratio, resampling
from barehand.metrics.paired import iou, twin_psnr
from barehand.paper.chain import Chain, paper_translator
from barehand.recovery.api import crop_translator
from barehand.seeds import rng_for
from barehand.sources.cropping import crop
from barehand.sources.readers import read_source
from barehand.sources.translation import Translator, translated
from barehand.train.device import pick_device
from barehand.workspace.create import profile_params
from barehand.workspace.params import checked_params
from cutouts import TEST_OBJECTS, photos_of_objects, segmented, write_cutouts

STUDY = checked_params(profile_params("study"))
SIZE, MARGIN = STUDY.crops.size, STUDY.crops.margin
EVERY, HIDDEN = 3, (0.15, 0.4)  # of the test photos; and the share of a hand that its object hides
PROMPTS = [0, 2, 3, 5, 7, 9, 11, 13, 15, 17, 19]  # keypoints
SHOWN = 8


def main(hands: Path, out: Path, models: list[str]) -> None:
    if not (out / "objects").exists():
        write_cutouts(out / "objects", photos_of_objects(hands, TEST_OBJECTS))
    bare = (replace(crop(s, SIZE, MARGIN), domain="bare") for s in read_source(hands / "bare/rooms", "rooms", "coco"))
    real = RealGear(cutouts=read_cutouts(out / "objects"))
    inputs = [_holding(sample, real) for sample in prepared(islice(bare, 0, None, EVERY), SIZE, out / "rooms")]
    twins, grasps = [replace(sample, image=sample.twin) for sample in inputs], list(_real_grasps(hands))
    outlines, weights = list(map(_outline, twins)), resampling(len(inputs), 1000, "objects")

    def scores(samples: list[Sample]) -> dict[str, Draws]:
        each = {
            "PSNR under the object": [twin_psnr([sample])["psnr"] for sample in samples],
            "IoU": list(map(iou, map(_outline, samples), outlines)),
            "PCK": list(map(_pck, samples)),
        }
        return {name: mean(np.array(values), weights) for name, values in each.items()}

    before, best = scores(inputs), mean(np.array(list(map(_pck, twins))), weights)
    _print(f"{len(inputs)} inputs", before | {"the twins' PCK": best})
    rows, first = [inputs[:SHOWN] + grasps], None
    for model in models:
        recovered = list(translated([*inputs, *grasps], _translator(model), "objects"))
        rows.append(recovered[:SHOWN] + recovered[len(inputs) :])
        after = scores(recovered[: len(inputs)])
        _print(model, after | {"PCK won back": ratio(after["PCK"] - before["PCK"], best - before["PCK"])})
        if first:
            _print("  less the first", {name: after[name] - first[name] for name in after})
        first = first or after
    for page, start in enumerate(range(0, len(rows[0]), SHOWN), 1):
        sheet = contact_sheet([[sample.decoded_image() for sample in row[start : start + SHOWN]] for row in rows])
        (out / f"objects-{page}.png").write_bytes(encode_png(sheet))


def _holding(sample: Sample, real: RealGear) -> Sample:
    bare, rng = Example.from_sample(sample), rng_for("holding", sample.id)
    while True:
        held_object(held := Canvas(bare, rng, real=real), real_share=1)
        if HIDDEN[0] <= np.mean(held.cover[bare.hand > 0] > 200) <= HIDDEN[1]:
            image, twin, cover = map(encode_png, (held.image, bare.image, held.cover))
            return replace(sample, image=image, twin=twin, cover=cover)


def _real_grasps(hands: Path) -> Iterator[Sample]:
    photos = read_source(hands / "occluded/core50", "core50", "coco")
    for clip in sorted(hands.glob("clips/demodiffusion-*")):
        seen = [(frame, hand) for frame in islice(video.frames(clip), 0, None, 10) for hand in find_hands(frame)]
        for frame, hand in (seen[len(seen) * quarter // 4] for quarter in (1, 2, 3)):
            photos.append(Sample(clip.stem, "clips", encode_png(frame), keypoints=hand.keypoints))
    return (crop(photo, SIZE, MARGIN) for photo in photos)


def _translator(model: str) -> Translator:
    if not ((folder := Path(model)).parent / "sketcher_finetune").exists():
        return crop_translator(model, "auto")
    return paper_translator(folder, Chain(folder.parent, STUDY.paper.backbone, SIZE, pick_device()))


def _outline(sample: Sample) -> np.ndarray:
    """By SAM 2, which is told where the bare twin's joints are."""
    return segmented(sample.decoded_image(), sample.keypoints[None, PROMPTS, :2])[0][0] > 0


def _pck(sample: Sample) -> float:
    return pck(mediapipe(sample), sample.keypoints, 0.2)


def _print(name: str, scores: dict[str, Draws]) -> None:
    figures = ("{} {:.3f} ({:.3f} to {:.3f})".format(score, *interval(draws)) for score, draws in scores.items())
    print(name, *figures, sep="; ", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
