"""The pose estimators, behind one interface."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import numpy as np
import torch

from barehand.hand.detector import nearest_hand
from barehand.hand.skeleton import JOINTS, hand_box, moved_keypoints
from barehand.media.images import encode_png
from barehand.media.warp import warp
from barehand.nets.pose import PoseNet
from barehand.nets.tensors import to_tensor
from barehand.sources.sample import Sample
from barehand.train.weights import load_network

# A labelled crop -> [21, 2] points in its pixels, NaN if no hand is seen. Labels only say which hand is meant.
Estimator = Callable[[Sample], np.ndarray]


def mediapipe(sample: Sample) -> np.ndarray:
    hand = nearest_hand(sample.decoded_image(), hand_box(cast(np.ndarray, sample.keypoints)))
    return np.full((JOINTS, 2), np.nan) if hand is None else hand.keypoints[:, :2]


def pose_network(folder: Path, device: torch.device) -> Estimator:
    network = load_network(PoseNet, folder, device)

    def estimate(sample: Sample) -> np.ndarray:
        image = sample.decoded_image()
        small = warp(image, _scaling(len(image), network.size), network.size)
        with torch.inference_mode():
            points = network.points(network(to_tensor(small[None], device)))[0].cpu().numpy()
        return np.column_stack([points, np.ones(JOINTS)]) @ _scaling(network.size, len(image)).T

    return estimate


def for_pose(sample: Sample, size: int) -> Sample:
    """Only what the pose network learns from, at its size."""
    image = sample.decoded_image()
    scaling = _scaling(len(image), size)
    keypoints = moved_keypoints(cast(np.ndarray, sample.keypoints), scaling)
    return Sample(sample.id, sample.source, encode_png(warp(image, scaling, size)), keypoints=keypoints)


def _scaling(old: int, new: int) -> np.ndarray:
    """[2, 3], with pixel centres at whole numbers."""
    return np.column_stack([np.eye(2) * new / old, np.full(2, (new / old - 1) / 2)])
