from pathlib import Path

import numpy as np

from barehand.config import HandFile
from barehand.hand.archives import read_archives
from barehand.hand.arrays import HandArrays, side_path
from barehand.hand.mano import load_mano
from barehand.hand.scans import convert_scans
from barehand.stages.job import Job


def run(job: Job) -> None:
    files = job.params.hand_files
    job.out.mkdir(exist_ok=True)
    if job.key == "mano":
        for side, arrays in _mano(files["mano"]).items():
            arrays.save(side_path(job.out, side))
    elif job.key == "poses":
        np.save(job.out / "poses.npy", read_archives(Path(files["poses"].path), _mano(files["mano"])))
    else:
        convert_scans(Path(files["scans"].path), job.out)


def _mano(given: HandFile) -> dict[str, HandArrays]:
    return load_mano(Path(given.path), Path(given.path, given.uv) if given.uv else None)
