"""The hand models: the open one, and the user's own files."""

import shutil
from pathlib import Path

import numpy as np

from barehand.config import HandFile
from barehand.execute.job import Job
from barehand.mesh.arrays import HandArrays, side_path
from barehand.mesh.mano import load_mano, read_archives
from barehand.mesh.open_hand import open_hand_folder
from barehand.mesh.scans import convert_scans
from barehand.sources.cutouts import convert_cutouts


def run_hand(job: Job) -> None:
    shutil.copytree(open_hand_folder(), job.out, dirs_exist_ok=True)


def run_hand_files(job: Job) -> None:
    files = job.params.hand_files
    job.out.mkdir(exist_ok=True)
    if job.key == "mano":
        for side, arrays in _mano(files["mano"]).items():
            arrays.save(side_path(job.out, side))
    elif job.key == "poses":
        np.save(job.out / "poses.npy", read_archives(Path(files["poses"].path), _mano(files["mano"])))
    elif job.key == "objects":
        convert_cutouts(Path(files["objects"].path), job.out)
    else:
        convert_scans(Path(files["scans"].path), job.out)


def _mano(given: HandFile) -> dict[str, HandArrays]:
    return load_mano(Path(given.path), Path(given.path, given.uv) if given.uv else None)
