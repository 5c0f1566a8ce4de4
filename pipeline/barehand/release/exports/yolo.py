"""Ultralytics' YOLO pose: an image and a label file for each hand, and `data.yaml`."""

import json

import numpy as np

from barehand.hand.skeleton import JOINTS
from barehand.release.exports.hand import Files, Hand, Splits

NEEDS = ["keypoints"]


def files(splits: Splits) -> Files:
    folders = {}
    for split, hands in splits.items():
        for hand in hands:
            folders[split] = f"images/{split}"
            yield f"images/{split}/{hand.key}.png", hand.png
            yield f"labels/{split}/{hand.key}.txt", _label(hand).encode()
    yield "data.yaml", _description(folders).encode()


def _label(hand: Hand) -> str:
    """One keypoint beyond the image would make Ultralytics drop the image, so such a one is left unlabelled."""
    corner, opposite = hand.box / hand.size
    keypoints = np.where(hand.in_image[:, None], hand.keypoints / [hand.size, hand.size, 1], 0)
    values = [0, *(corner + opposite) / 2, *(opposite - corner), *keypoints.ravel()]
    return " ".join(f"{value:.7g}" for value in values) + "\n"


def _description(folders: dict[str, str]) -> str:
    train = [folder for split, folder in folders.items() if split != "test"]
    val = [folder for split, folder in folders.items() if split == "test"]
    lines = [] if train and val else ["# Ultralytics requires both train and val. Here they are the same images."]
    lines += [
        f"train: {json.dumps(train or val)}",
        f"val: {json.dumps(val or train)}",
        f"kpt_shape: [{JOINTS}, 3]",
        f"flip_idx: {list(range(JOINTS))}  # a mirrored hand keeps the names of its joints",
        "names: {0: hand}",
    ]
    return "\n".join(lines) + "\n"
