"""Helpers that several test files share."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from barehand.workspace.documents import read_yaml, write_yaml

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "hands"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real photos are not beside this checkout")

TRAINING_STAGES = ["compact", "saliency", "patch_saliency", "tokenizer", "sketcher", "sketcher_finetune", "translator"]
# Every stage of the demo, at the smallest size that still runs it.
TINY = {
    "photos": {"bare": 30, "markers": 20, "objects": 20},
    "crops.size": 64,
    "domains.test_share": 0.25,
    "priors.count": 30,
    "renders": {"train": 10, "test": 4},
    "paper.distinct_batches": 2,
    "evaluate.extractors": ["resnet18.a1_in1k"],
    "report.gallery": 3,
    **{f"{stage}.schedule.steps": 3 for stage in TRAINING_STAGES},
    **{f"{stage}.schedule.batch": 3 for stage in TRAINING_STAGES},
}


def set_params(workspace, changes):
    params = read_yaml(workspace / "params.yaml")
    for key, value in changes.items():
        *parents, last = key.split(".")
        section = params
        for parent in parents:
            section = section[parent]
        section[last] = value
    write_yaml(params, workspace / "params.yaml")


def run(*command, cwd=None, fails=False):
    """Run an installed command as a user would, and return all that it printed."""
    program = Path(sys.executable).with_name(command[0])
    done = subprocess.run([program, *map(str, command[1:])], cwd=cwd, capture_output=True, text=True, timeout=1200)
    printed = done.stdout + done.stderr
    assert (done.returncode != 0) == fails, printed
    assert "Traceback" not in printed, printed
    return printed


def noise_image(seed, width=96, height=80):
    coarse = np.random.default_rng(seed).integers(256, size=(8, 8, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def write_images(folder, count, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        noise_image([seed, index]).save(folder / f"{index}.png")
    return folder


def write_coco(folder, count, edit=lambda coco: None):
    """A source whose keypoints lie in the middle of each image. `edit` may change the file before it is saved."""
    write_images(folder / "images", count)
    points = np.random.default_rng(0).uniform(20, 60, (21, 2))
    keypoints = np.column_stack([points, np.full(21, 2)]).ravel().tolist()
    coco = {
        "images": [{"id": i, "file_name": f"images/{i}.png", "width": 96, "height": 80} for i in range(count)],
        "annotations": [{"image_id": i, "keypoints": list(keypoints), "hand_type": "left"} for i in range(count)],
    }
    edit(coco)
    (folder / "annotations.json").write_text(json.dumps(coco))
    return folder
