"""Splitting crops into train and test so that neither a group nor a look-alike is on both sides."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from barehand.seeds import seed_for
from barehand.sources.sample import Sample

RUN_FRAMES = 20
LOOK_ALIKE_DISTANCE = 0.2  # between unit signatures: a correlation of 0.98


class Entry(NamedTuple):
    id: str
    source: str
    group: str
    signature: np.ndarray


def entry_for(sample: Sample) -> Entry:
    if sample.subject is not None:
        group = f"subject {sample.subject}"
    elif sample.sequence is not None:
        group = f"sequence {sample.sequence}"
    else:  # neighbouring files are often frames of one take
        group = f"run {sample.frame // RUN_FRAMES}"
    return Entry(sample.id, sample.source, f"{sample.source}: {group}", signature(sample))


def signature(sample: Sample) -> np.ndarray:
    """The crop's coarse light and shade, as a unit vector that exposure, noise and compression barely move."""
    grey = cv2.cvtColor(sample.decoded_image(), cv2.COLOR_RGB2GRAY).astype(np.float32)
    if (inside := sample.pixels("inside")) is not None:
        grey[inside == 0] = grey[inside > 0].mean()  # or all tight crops would look alike
    waves = cv2.dct(cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA))[:8, :8].ravel()[1:]
    return waves / (np.linalg.norm(waves) + 1e-6)


def held_out(entries: list[Entry], test_share: float, seed: int) -> set[str]:
    """The ids for testing: whole groups, up to about `test_share` of each source.

    A group goes back to training if any of its crops looks like a training crop of any source.
    """
    members: dict[str, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        members[entry.group].append(index)
    groups = np.array([entry.group for entry in entries])
    signatures = np.stack([entry.signature for entry in entries])

    is_test = np.isin(groups, list(_pick_groups(entries, members, test_share, seed)))
    newly_training = ~is_test
    while newly_training.any() and is_test.any():
        distances, _ = KDTree(signatures[newly_training]).query(
            signatures[is_test], distance_upper_bound=LOOK_ALIKE_DISTANCE, workers=-1
        )
        newly_training = np.isin(groups, groups[is_test][np.isfinite(distances)])
        is_test &= ~newly_training
    return {entries[index].id for index in np.flatnonzero(is_test)}


def _pick_groups(entries: list[Entry], members: dict[str, list[int]], share: float, seed: int) -> Iterable[str]:
    by_source: dict[str, list[str]] = defaultdict(list)
    for group in sorted(members, key=lambda group: seed_for(seed, group)):
        by_source[entries[members[group][0]].source].append(group)
    for groups in by_source.values():
        wanted = share * sum(len(members[group]) for group in groups)
        for group in groups[:-1]:  # one group always trains
            if wanted > 0:
                wanted -= len(members[group])
                yield group
