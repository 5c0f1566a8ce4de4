"""Train the shipped model from scratch: `make model HANDS=...`. Run it again to resume.

It takes two passes. Some photos of bare hands show rings, which would teach the model to keep rings. So a
first, short model finds them, and they become the second pass's unpaired marked photos.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from rings import ring_scores

from barehand.recovery.translators import model_folder
from barehand.train.weights import WEIGHTS
from barehand.workspace.create import create, overlaid
from barehand.workspace.documents import read_yaml, write_yaml

BARE = ["hagrid", "asl", "ti1k", "green-screen"]
MAY_SHOW_RINGS = "hagrid"
RING_SCORE = 0.4


def train(workspace: Path, changes: dict, sources: dict[str, tuple[Path, str]]) -> Path:
    model = workspace / "data/models/compact"
    if not workspace.exists():
        create(workspace, "lab")
        write_yaml(overlaid(read_yaml(workspace / "params.yaml"), changes), workspace / "params.yaml")
        for name, (path, domain) in sources.items():
            subprocess.run(["barehand", "add-source", name, path, "--domain", domain], cwd=workspace, check=True)
    subprocess.run(["dvc", "repro", "compact"], cwd=workspace, check=True)
    return model


def subset(source: Path, files: set[str], out: Path) -> Path:
    """A copy of a COCO source with only some of its images."""
    coco = json.loads((source / "annotations.json").read_text())
    images = {image["id"]: image for image in coco["images"] if image["file_name"] in files}
    (out / "images").mkdir(parents=True, exist_ok=True)
    for name in files:
        shutil.copyfile(source / name, out / name)
    annotations = [annotation for annotation in coco["annotations"] if annotation["image_id"] in images]
    (out / "annotations.json").write_text(json.dumps({"images": list(images.values()), "annotations": annotations}))
    return out


def main(hands: Path, work: Path) -> None:
    passes = read_yaml(Path(__file__).with_suffix(".yaml"))
    sources = {name: (hands / "bare" / name, "bare") for name in BARE} | {
        "cartons": (hands / "occluded/cartons", "objects")
    }
    first = train(work / "first", passes["first"], sources)

    photos = hands / "bare" / MAY_SHOW_RINGS
    scores = ring_scores(first, photos)
    ringed = {name for name, score in scores.items() if score > RING_SCORE}
    print(f"{len(ringed)} of {len(scores)} photos of {MAY_SHOW_RINGS} seem to show a ring")
    sources[MAY_SHOW_RINGS] = subset(photos, scores.keys() - ringed, work / "without-rings"), "bare"
    sources["rings"] = subset(photos, ringed, work / "with-rings"), "markers"
    passes["second"]["compact"]["start"] = str(first)
    second = train(work / "second", passes["second"], sources)
    shutil.copyfile(second / WEIGHTS, model_folder("shipped") / WEIGHTS)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
