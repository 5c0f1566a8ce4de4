"""The user's archives of MANO poses."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from barehand.errors import BarehandError
from barehand.hand.arrays import MIRROR, SIDES, HandArrays
from barehand.store.tree import find_files

KEYS = "poses, side, pca and flat_hand_mean"


def read_archives(folder: Path, mano: dict[str, HandArrays]) -> np.ndarray:
    """[N, 15, 3] rotations of a right hand's finger joints, from every .npz under `folder`."""
    files = find_files(folder, {".npz"})
    if not files:
        raise BarehandError(f"{folder} has no .npz pose archive")
    return np.concatenate([_read(file, mano) for file in files]).astype(np.float32)


def _read(file: Path, mano: dict[str, HandArrays]) -> np.ndarray:
    try:
        with np.load(file) as archive:
            poses, side = archive["poses"].astype(float), str(archive["side"]).lower()
            pca, flat = bool(archive["pca"]), bool(archive["flat_hand_mean"])
    except (KeyError, ValueError, TypeError, EOFError, BadZipFile) as error:
        raise BarehandError(f"{file} must state {KEYS}, as plain arrays: {error}") from error
    widths = range(1, 46) if pca else [45]
    if side not in SIDES or poses.ndim != 2 or poses.shape[1] not in widths or not np.isfinite(poses).all():
        raise BarehandError(f"{file}: side is left or right, and poses is finite [N, 45], or [N, up to 45] with pca")
    rotations = mano[side].axis_angles(poses, pca, flat)
    return rotations if side == "right" else rotations * -MIRROR
