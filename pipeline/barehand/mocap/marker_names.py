"""What a marker's name says: its side, and at times its joint."""

import re
from collections.abc import Sequence

import numpy as np

from barehand.hand.skeleton import FINGERS, JOINTS

FINGER_NAMES = [
    "thumb|thm|th",
    "index|forefinger|idx|ix",
    "middlefinger|middle|mid|md",
    "ringfinger|ring|rng|rg",
    "pinkyfinger|pinky|little|pnk|pk",
]
JOINT_NAMES = {0: "wrist|wr"} | {
    int(joint): f"({finger})0?{number}"
    for finger, joints in zip(FINGER_NAMES, FINGERS, strict=True)
    for number, joint in enumerate(joints, 1)
}
ANY_JOINT = "|".join(JOINT_NAMES.values())
MIN_NAMED_JOINTS = 10


def side_of(name: str) -> str | None:
    """From `Left…`, `R_…`, `…_l` or `RIndex1`. A bare initial counts only before a joint's name: think of `Ring1`."""
    plain = re.sub("[^a-z0-9]", "", name.rpartition(":")[2].lower())
    match = re.search(r"(left|right)|(?:^|[_: ])([lr])(?:$|[_: ])", name.lower()) or re.fullmatch(
        f"([lr])(?:hand)?(?:{ANY_JOINT})", plain
    )
    return {"l": "left", "r": "right"}[next(filter(None, match.groups()))[0]] if match else None


def joints_among(names: Sequence[str], markers: np.ndarray) -> np.ndarray | None:
    """The markers' rows in keypoint order, NaN where none is named so; None if too few are named after joints."""
    joints, named = np.full((JOINTS, markers.shape[1]), np.nan), 0
    for name, marker in zip(names, markers, strict=True):
        plain = re.sub("[^a-z0-9]", "", name.rpartition(":")[2].lower())
        for joint, pattern in JOINT_NAMES.items():
            if re.fullmatch(f"(left|right|l|r)?(hand)?({pattern})(left|right|l|r)?", plain):
                joints[joint], named = marker, named + 1
    return joints if named >= MIN_NAMED_JOINTS else None
