"""COCO keypoint files with 21 keypoints a hand. docs/sources.md lists the optional keys."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from natsort import natsorted

from barehand.errors import BarehandError
from barehand.hand.arrays import SIDES
from barehand.hand.camera import project
from barehand.hand.mesh import ManoParameters
from barehand.hand.skeleton import JOINTS
from barehand.sources.sample import Reject, Sample

MAX_FILE_BYTES = 2 * 2**30
PICTURE_KEYS = {f"{name}_file": name for name in ("mask", "cover", "twin", "normal")}
Entry = dict[str, Any]


def recognises(root: Path) -> bool:
    return bool(_annotation_files(root))


def read(root: Path, source: str) -> Iterator[Sample | Reject]:
    files = _annotation_files(root)
    if not files:
        raise BarehandError(f"{root} has no COCO file: no .json in it or in its annotations folder")
    hands = [hand for file in files for hand in hands_in(file)]
    # `original` is where a renamed photo came from; its neighbours there are its near-duplicates.
    hands = natsorted(hands, key=lambda hand: str(hand[0].get("original", hand[0]["file_name"])))
    seen: Counter[str] = Counter()
    for frame, (image, annotation) in enumerate(hands):
        name = PureWindowsPath(image["file_name"]).as_posix()
        seen[name] += 1
        sample_id = f"{source}/{name}" + (f"#{seen[name]}" if seen[name] > 1 else "")
        try:
            yield Sample(sample_id, source, _locate(root, name), frame=frame, **_labels(root, image, annotation))
        except (ValueError, TypeError) as error:
            yield Reject(sample_id, name, str(error))


def _annotation_files(root: Path) -> list[Path]:
    folders = [root, *(path for path in root.glob("*/") if path.name.lower() == "annotations")]
    return sorted(
        path
        for folder in folders
        for path in folder.glob("[!.]*")
        if path.suffix.lower() == ".json" and path.name.lower() != "manifest.json"
    )


def hands_in(file: Path) -> list[tuple[Entry, Entry]]:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise BarehandError(f"{file} is over the limit of {MAX_FILE_BYTES // 2**30} GB for annotation files")
    try:
        coco = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise BarehandError(f"{file} is not valid JSON: {error}") from error
    try:
        images = {str(image["id"]): image | {"file_name": str(image["file_name"])} for image in coco["images"]}
        if len(images) < len(coco["images"]):
            raise BarehandError(f"{file} gives the same id to several images")
        return [(images[str(annotation["image_id"])], annotation) for annotation in coco["annotations"]]
    except (KeyError, TypeError) as error:
        raise BarehandError(
            f"{file} is not a COCO keypoint file: cannot find {error}. To ignore it, use the format `folder`"
        ) from error


def _labels(root: Path, image: Entry, annotation: Entry) -> Entry:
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
        **{name: _locate(root, annotation[key]) for key, name in PICTURE_KEYS.items() if annotation.get(key)},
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


def _locate(root: Path, name: str) -> Path:
    """File names are relative to the source or, as COCO's own are, to its `images` folder."""
    relative = Path(os.path.normpath(PureWindowsPath(name).as_posix()))
    if relative.is_absolute() or ".." in relative.parts:
        raise ValueError(f"the path {name} leads out of the source's folder")
    return next((path for path in (root / relative, root / "images" / relative) if path.exists()), root / relative)
