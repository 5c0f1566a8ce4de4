"""A model's quality on sources that the shipped one never saw.

python benchmarks/recovery.py HANDS OUT [MODEL]

Recovered ring and glove photos are left in OUT, to be looked at.
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas

from barehand.config import Fit, Partner
from barehand.degrade.camera import filmed
from barehand.degrade.example import Example
from barehand.degrade.partner import degraded
from barehand.degrade.scene import darker_skin
from barehand.device import pick_device
from barehand.hand.open_hand import open_hand_folder
from barehand.metrics.comparison import set_distances, unharmed_share
from barehand.metrics.features import Extractor
from barehand.metrics.paired import psnr
from barehand.recovery.tables import translated
from barehand.recovery.translators import CompactModel, model_folder
from barehand.render.fits import FitJob, fit_shard, with_fits
from barehand.report.table import distance_cells
from barehand.seeds import rng_for
from barehand.sources.crop import crop
from barehand.sources.crops import read_samples, write_samples
from barehand.sources.readers import read_source
from barehand.sources.sample import Sample

# Gloves are left out of the comparison: inpainting has no skin to spread into them, so it would flatter us.
FAMILIES = ["balls", "stickers", "paint", "tape", "rings", "sensors"]


def crops_of(folder: Path, images_from: Path | None = None) -> list[Sample]:
    listed = read_source(folder, folder.name, "coco")
    return [crop(replace(s, image=(images_from or folder) / s.image.relative_to(folder)), 256, 1.5) for s in listed]


def fitted(crops: list[Sample], scratch: Path) -> list[Example]:
    write_samples(scratch / "crops.parquet", crops)
    fit_shard(open_hand_folder(), False, 256, Fit(0.05), FitJob(scratch / "crops.parquet"), scratch / "fits.parquet")
    return [Example.from_sample(sample) for sample in with_fits(crops, read_samples([scratch / "fits.parquet"]))]


def against_telea(model: CompactModel, bare: list[Example]) -> pandas.DataFrame:
    """PSNR in the markers' mask, which Telea is given and the model is not."""
    rows = []
    for index, example in enumerate(bare):
        family = FAMILIES[index % len(FAMILIES)]
        for skin in ("own", "darkened"):
            start = darker_skin(example, rng_for(index, "skin")) if skin == "darkened" else example
            marked = degraded(start, "markers", Partner({family: 1}, 1, True), rng_for(index, "marks"))
            marked = filmed(marked, rng_for(index, "camera"))
            if (mask := np.uint8(marked.cover > 25)).any():
                telea = cv2.inpaint(marked.image, cv2.dilate(mask, None), 3, cv2.INPAINT_TELEA)
                results = {"input": marked.image, "telea": telea, "ours": model(marked.image[None], "markers")[0][0]}
                rows.append(
                    {"skin": skin, "family": family} | {k: psnr(v, marked.bare, mask) for k, v in results.items()}
                )
    return pandas.DataFrame(rows).eval("lead = ours - telea")


def main(hands: Path, out: Path, name: str = "shipped") -> None:
    model, rooms = CompactModel(model_folder(name), pick_device()), crops_of(hands / "bare/rooms")
    scores = against_telea(model, fitted(rooms, out))
    print(scores[scores.skin == "own"].groupby("family").mean(numeric_only=True).round(2))
    print(scores.groupby("skin").mean(numeric_only=True).round(2))
    for label, crops in {"rooms": rooms, "core50": crops_of(hands / "occluded/core50")}.items():
        print(
            f"{label}: {unharmed_share(crops, list(translated(crops, model, 'markers'))):.1%} of {len(crops)} at 45 dB"
        )

    extractors = [Extractor(net, model.device) for net in ("inception_v3.tv_in1k", "vit_small_patch16_224.dino")]
    for kind in ("rings", "gloves"):
        source = hands / "marked" / kind
        options = ["--model", name, "--keypoints", source / "annotations.json"]
        subprocess.run(["barehand", "recover", source, out / kind, *options], check=True)
        changed = pandas.read_csv(out / kind / "recovery.csv").query("changed_pixels > 0")
        print(f"{kind}: median drift {changed.drift.median():.2%} on the {len(changed)} photos that changed")
        for when, images in {"before": None, "after": out / kind}.items():
            for network, distances in set_distances(crops_of(source, images), rooms, extractors).items():
                print("{} {}, {}: FID {}, KID {}".format(kind, when, network, *distance_cells(distances)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
