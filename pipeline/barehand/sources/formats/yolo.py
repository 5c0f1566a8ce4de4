"""Ultralytics' YOLO pose: for each image, a line a hand with its class, box and 21 keypoints, scaled to 1."""

import posixpath
from collections.abc import Iterator

import numpy as np

from barehand.errors import BarehandError
from barehand.hand.skeleton import JOINTS
from barehand.media.images import IMAGE_SUFFIXES
from barehand.media.photo import upright_size
from barehand.sources.labels import labels_2d
from barehand.sources.sample import Reject, Sample
from barehand.store.text import read_fields
from barehand.store.tree import Tree

LICENCE = "unknown"
LABELS = r"labels/(?P<stem>.+)\.txt"
WIDTHS = [5 + 2 * JOINTS, 5 + 3 * JOINTS]


def recognises(tree: Tree) -> bool:
    return tree.has(LABELS) and tree.has("images/.+")


def read(tree: Tree) -> Iterator[Sample | Reject]:
    labels = {f"{file['base']}images/{file['stem']}".lower(): file[0] for file in tree.match(LABELS)}
    for frame, name in enumerate(tree.with_suffix(IMAGE_SUFFIXES)):
        file = labels.get(posixpath.splitext(name)[0].lower())  # an image without one shows no hand
        for index, row in enumerate(read_fields(tree.path(file), WIDTHS) if file else []):
            sample_id, points = f"{name}#{index + 1}" if index else name, np.array(row[5:], float).reshape(JOINTS, -1)
            known = points[:, 2:] > 0 if points.shape[1] == 3 else (points > 0).any(axis=1, keepdims=True)
            try:
                pixels = np.where(known, points[:, :2] * upright_size(tree.path(name)), np.nan)
            except BarehandError as error:
                yield Reject(sample_id, name, str(error))
            else:
                yield Sample(sample_id, "", tree.path(name), frame=frame, **labels_2d(pixels))
