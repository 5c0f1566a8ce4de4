"""A motion-capture take: its videos, one marker file, its calibration, and optionally `alignment.toml`."""

from collections.abc import Iterator

from barehand.errors import BarehandError
from barehand.media import video
from barehand.mocap.alignment import read_alignment
from barehand.mocap.calibration import CALIBRATION_SUFFIXES, read_cameras
from barehand.mocap.marker_names import joints_among
from barehand.mocap.projection import Capture
from barehand.mocap.takes import TAKE_SUFFIXES, read_take
from barehand.sources.labels import Labels, labels_2d
from barehand.sources.sample import Sample
from barehand.store.tree import Tree

LICENCE = "unknown"
ALIGNMENT = "alignment.toml"


def recognises(tree: Tree) -> bool:
    return all(map(tree.with_suffix, (video.CONTAINERS, TAKE_SUFFIXES)))


def read(tree: Tree) -> Iterator[Sample]:
    takes = tree.with_suffix(TAKE_SUFFIXES)
    if len(takes) != 1:
        raise BarehandError(f"{tree.root} should hold one marker file, but has {len(takes)}: {', '.join(takes)}")
    calibrations = [tree.path(name) for name in tree.with_suffix(CALIBRATION_SUFFIXES) if name.lower() != ALIGNMENT]
    capture = Capture(read_take(tree.path(takes[0])), read_cameras(calibrations), read_alignment(tree.path(ALIGNMENT)))
    for name in tree.with_suffix(video.CONTAINERS):
        frames = video.list_frames(tree.path(name))
        try:
            view, hands = capture.hands_in(frames)
        except BarehandError as error:
            raise BarehandError(f"{tree.root / name}: {error}") from error
        for number, frame in enumerate(frames):
            for hand in hands[number]:
                joints = joints_among(hand.names, hand.markers)
                labels: Labels = {} if joints is None else labels_2d(joints[:, :2]) | {"joints_3d": joints[:, 2:]}
                yield Sample(
                    f"{name}@{number}#{hand.number}",
                    "",
                    frame,
                    sequence=takes[0],  # all cameras see the same moments, so they stay on one side of a split
                    frame=number,
                    side=hand.side,
                    intrinsics=view.intrinsics,
                    box=hand.box,
                    markers=hand.markers,
                    marker_names=hand.names,
                    **labels,
                )
