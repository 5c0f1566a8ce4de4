"""Which of a take's markers are on a hand."""

import warnings

import numpy as np
from scipy.sparse.csgraph import connected_components

from barehand.mocap.marker_names import side_of
from barehand.mocap.take import Take

NEIGHBOUR_METRES = 0.1
MAX_HAND_METRES = 0.35
MIN_MARKERS = 5
SAMPLED_FRAMES = 100


def hand_groups(take: Take) -> list[np.ndarray]:
    """Markers on a hand stay close together throughout; those on the body, or on the other hand, do not."""
    positions = take.positions[:: 1 + len(take.times) // SAMPLED_FRAMES]
    with warnings.catch_warnings(action="ignore"):  # two markers may never be seen together
        apart = np.array(
            [
                np.nanpercentile(np.linalg.norm(positions - one[:, None], axis=2), 90, axis=0)
                for one in positions.transpose(1, 0, 2)
            ]
        )
    sides = np.array([side_of(name) for name in take.names])
    opposed = np.outer(sides == "left", sides == "right")
    count, labels = connected_components((apart < NEIGHBOUR_METRES) & ~opposed & ~opposed.T)
    groups = (np.flatnonzero(labels == label) for label in range(count))
    return [
        group
        for group in groups
        if len(group) >= MIN_MARKERS and np.nanmax(apart[np.ix_(group, group)]) < MAX_HAND_METRES
    ]
