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
    hands = [hand for file in files for hand in _hands_in(file)]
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


def _hands_in(file: Path) -> list[tuple[Entry, Entry]]:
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
    keypoints = _matrix(annotation, "keypoints", JOINTS)
    if keypoints is None:
        raise ValueError("the annotation has no keypoints")
    return {
        "side": side if side in SIDES else None,
        "subject": None if image.get("subject") is None else str(image["subject"]),
        "sequence": None if sequence is None else str(sequence),
        "photo_size": (int(image["width"]), int(image["height"]))
        if image.get("width") and image.get("height")
        else None,
        "keypoints": keypoints,
        "joints_3d": _matrix(annotation, "joints_3d", JOINTS),
        "intrinsics": _matrix(image, "intrinsics", 3),
        **{name: _locate(root, annotation[key]) for key, name in PICTURE_KEYS.items() if annotation.get(key)},
    }


def _matrix(entry: Entry, key: str, rows: int) -> np.ndarray | None:
    if entry.get(key) is None:
        return None
    values = np.array(entry[key], float)
    if values.size != rows * 3 or not np.isfinite(values).all():
        raise ValueError(f"{key} should be {rows * 3} finite numbers, but has {np.isfinite(values).sum()}")
    return values.reshape(rows, 3)


def _locate(root: Path, name: str) -> Path:
    """File names are relative to the source or, as COCO's own are, to its `images` folder."""
    relative = Path(os.path.normpath(PureWindowsPath(name).as_posix()))
    if relative.is_absolute() or ".." in relative.parts:
        raise ValueError(f"the path {name} leads out of the source's folder")
    return root / relative if (root / relative).exists() else root / "images" / relative
