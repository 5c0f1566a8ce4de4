"""COCO keypoint files with 21 keypoints a hand. docs/sources.md lists the optional keys."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from barehand.errors import BarehandError
from barehand.hand.arrays import SIDES
from barehand.hand.camera import project
from barehand.hand.mesh import ManoParameters
from barehand.hand.skeleton import JOINTS
from barehand.sources.sample import Reject, Sample
from barehand.store.text import read_json
from barehand.store.tree import Tree

LICENCE = "unknown"
PICTURE_KEYS = {f"{name}_file": name for name in ("mask", "cover", "twin", "normal")}
Entry = dict[str, Any]


def recognises(tree: Tree) -> bool:
    return bool(_annotation_files(tree))


def read(tree: Tree) -> Iterator[Sample | Reject]:
    if not (files := _annotation_files(tree)):
        raise BarehandError(f"{tree.root} has no COCO file: no .json in it or in its annotations folder")
    hands = [hand for file in files for hand in hands_in(tree.path(file))]
    # `original` is where a renamed photo came from; its neighbours there are its near-duplicates.
    hands = natsorted(hands, key=lambda hand: str(hand[0].get("original", hand[0]["file_name"])))
    seen: Counter[str] = Counter()
    for frame, (image, annotation) in enumerate(hands):
        name = image["file_name"]
        seen[name] += 1
        sample_id = f"{name}#{seen[name]}" if seen[name] > 1 else name
        try:
            yield Sample(sample_id, "", _locate(tree, name), frame=frame, **_labels(tree, image, annotation))
        except (ValueError, TypeError) as error:
            yield Reject(sample_id, name, str(error))


def hands_in(file: Path) -> list[tuple[Entry, Entry]]:
    """Each annotation with its image, whose `file_name` has forward slashes."""
    coco = read_json(file)
    try:
        images = {
            str(image["id"]): image | {"file_name": image["file_name"].replace("\\", "/")} for image in coco["images"]
        }
        if len(images) < len(coco["images"]):
            raise BarehandError(f"{file} gives the same id to several images")
        return [(images[str(annotation["image_id"])], annotation) for annotation in coco["annotations"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise BarehandError(f"{file} is not a COCO keypoint file: cannot find {error}") from error


def _annotation_files(tree: Tree) -> list[str]:
    files = tree.match(r"(annotations/)?(?!manifest\.)[^/]+\.json")
    return [file[0] for file in files if not file["base"]]


def _locate(tree: Tree, name: str) -> Path:
    """File names are relative to the source or, as COCO's own are, to its `images` folder."""
    return tree.path(name, f"images/{name}")


def _labels(tree: Tree, image: Entry, annotation: Entry) -> Entry:
    side = str(annotation.get("hand_type", "")).strip().lower()
    sequence = image.get("sequence", image.get("video_id"))
    keypoints, joints = _matrix(annotation, "keypoints", JOINTS), _matrix(annotation, "joints_3d", JOINTS)
    intrinsics = _matrix(image, "intrinsics", 3)
    if intrinsics is not None and not (
        intrinsics[0, 0] > 0 and intrinsics[1, 1] > 0 and (intrinsics[2] == (0, 0, 1)).all()
    ):
        raise ValueError("intrinsics should be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
    if keypoints is None:
        if joints is None or intrinsics is None or (joints[:, 2] <= 0).any():
            raise ValueError("it has neither keypoints, nor intrinsics and joints_3d in front of the camera")
        keypoints = np.column_stack([project(joints, intrinsics), np.ones(JOINTS)])
    return {
        "side": side if side in SIDES else None,
        "subject": None if image.get("subject") is None else str(image["subject"]),
        "sequence": None if sequence is None else str(sequence),
        "photo_size": (int(image["width"]), int(image["height"]))
        if image.get("width") and image.get("height")
        else None,
        "keypoints": keypoints,
        "joints_3d": joints,
        "intrinsics": intrinsics,
        "mano": _mano(annotation["mano"]) if annotation.get("mano") else None,
        **{name: _locate(tree, annotation[key]) for key, name in PICTURE_KEYS.items() if annotation.get(key)},
    }


def _matrix(entry: Entry, key: str, rows: int) -> np.ndarray | None:
    if entry.get(key) is None:
        return None
    values = np.array(entry[key], float)
    if values.size != rows * 3 or not np.isfinite(values).all():
        raise ValueError(f"{key} should be {rows * 3} finite numbers, but has {np.isfinite(values).sum()}")
    return values.reshape(rows, 3)


def _mano(given: Entry) -> Entry:
    """Datasets differ in what a pose means, so none is assumed."""
    if missing := ManoParameters.__required_keys__ - set(given):
        raise ValueError(f"mano lacks {', '.join(sorted(missing))}")
    numbers = {key: np.array(given[key], float).ravel() for key in ("pose", "shape", "translation")}
    pose, shape, translation = map(len, numbers.values())
    if (shape, translation) != (10, 3) or not (3 < pose <= 48 if given["pca"] else pose == 48):
        raise ValueError("mano should have 48 pose values (or fewer with pca), 10 of shape and 3 of translation")
    return {key: values.tolist() for key, values in numbers.items()} | {
        key: bool(given[key]) for key in ("pca", "flat_hand_mean")
    }
