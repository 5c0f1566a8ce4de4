"""Train the paper's chain on real photos and renders, and print each module's held-out figures.

python benchmarks/chain.py HANDS WORKSPACE

HANDS is the photo collection that docs/benchmarks.md describes. Run it again to resume.
"""

import json
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "model"))

from barehand.paper.saliency import SaliencyNet
from barehand.paper.scores import HeldOut
from barehand.sources.cropping import crop
from barehand.sources.readers import read_source
from barehand.train.device import pick_device
from barehand.train.weights import load_network
from barehand.workspace.create import create, overlaid
from barehand.workspace.documents import read_yaml, write_yaml
from cutouts import TRAINING_OBJECTS, photos_of_objects, write_cutouts
from green_screen import composite

SOURCES = {"bare/hagrid": "bare", "bare/asl": "bare", "bare/ti1k": "bare", "occluded/cartons": "objects"}
TEST_SOURCES = {"bare/rooms": "bare", "marked/rings": "markers", "marked/gloves": "markers"}
# The shipped model has seen the training sources, so no part of them is tested on.
PARAMS = {"domains": {"test_share": 0.0}, "hand_files": {"objects": {"path": "objects"}}}


def set_up(hands: Path, workspace: Path) -> None:
    def add(path: Path, domain: str, role: str) -> None:
        command = ["barehand", "add-source", path.name, path, "--domain", domain, "--role", role]
        subprocess.run(command, cwd=workspace, check=True)

    create(workspace, "study")
    write_yaml(overlaid(read_yaml(workspace / "params.yaml"), PARAMS), workspace / "params.yaml")
    write_cutouts(workspace / "objects", photos_of_objects(hands, TRAINING_OBJECTS))
    keyed = composite(hands / "bare/green-screen", hands / "backgrounds", False, workspace / "green-screen")
    add(keyed, "bare", "train")
    for role, sources in {"train": SOURCES, "test": TEST_SOURCES}.items():
        for name, domain in sources.items():
            add(hands / name, domain, role)


def green_screen_iou(hands: Path, workspace: Path) -> None:
    folder = composite(hands / "bare/green-screen", hands / "backgrounds", True, workspace / "green-screen-held-out")
    crops = [crop(sample, 256, 1.5) for sample in read_source(folder, "held-out", "coco")]
    held_out = HeldOut(crops, "normal", pick_device())
    saliency = load_network(SaliencyNet, workspace / "data/models/paper-normal/saliency", held_out.device)
    iou = held_out.mask_iou(held_out.through(saliency, held_out.images).sigmoid())
    print(f"saliency on {len(crops)} held-out green-screen photos: IoU {iou:.3f}")


if __name__ == "__main__":
    hands, workspace = (Path(argument).resolve() for argument in sys.argv[1:])
    if not workspace.exists():
        set_up(hands, workspace)
    subprocess.run(["dvc", "repro", "saliency"], cwd=workspace, check=True)
    green_screen_iou(hands, workspace)
    subprocess.run(["dvc", "repro", "translator"], cwd=workspace, check=True)
    for scores in sorted(workspace.glob("data/models/paper-normal/*/scores.json")):
        print(scores.parent.name, json.loads(scores.read_text()))
