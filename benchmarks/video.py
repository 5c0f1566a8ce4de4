"""`recover` on video: flicker, speed and memory, on a clip of a real hand that moves, with and without balls.

python benchmarks/video.py HANDS
"""

import os
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from barehand.config import Partner
from barehand.degrade.example import Example
from barehand.degrade.partner import degraded
from barehand.media import video
from barehand.seeds import rng_for
from barehand.sources.crop import crop
from barehand.sources.readers import read_source

FRAME = (640, 360)
NOISE_LEVELS = 2


def motion(frame: int) -> np.ndarray:
    """[3, 3] from the photo to a frame: it swings, turns and comes nearer."""
    move = cv2.getRotationMatrix2D((128, 128), 15 * np.sin(frame / 17), 1.1 + 0.1 * np.sin(frame / 23))
    return np.vstack([move + np.array([[0, 0, 190 + 60 * np.sin(frame / 13)], [0, 0, 52]]), [0, 0, 1]])


def film(photo: np.ndarray, count: int, path: Path) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", 30, width=FRAME[0], height=FRAME[1], options={"qp": "0", "preset": "ultrafast"}
        )
        for frame in range(count):
            picture = cv2.warpAffine(photo, motion(frame)[:2], FRAME, borderMode=cv2.BORDER_REPLICATE)
            noisy = cv2.convertScaleAbs(
                picture + NOISE_LEVELS * rng_for(frame).standard_normal(picture.shape, np.float32)
            )
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24")))
        container.mux(stream.encode())
    return path


def flicker(clip: Path, where: np.ndarray) -> float:
    """The mean difference between each frame and the one before it, warped by the true motion."""
    differences = []
    for frame, (before, after) in enumerate(pairwise(video.frames(clip)), start=1):
        expected = cv2.warpAffine(before, (motion(frame) @ np.linalg.inv(motion(frame - 1)))[:2], FRAME)
        differences.append(cv2.absdiff(expected, after)[cv2.warpAffine(where, motion(frame)[:2], FRAME) > 127].mean())
    return float(np.mean(differences))


def recover(clip: Path, count: int) -> Path:
    start = time.perf_counter()
    process = subprocess.Popen(["barehand", "recover", clip, clip.with_suffix(""), "--lossless"])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"{count} frames: {count / (time.perf_counter() - start):.1f} a second, peak {usage.ru_maxrss / 1024:.0f} MB")
    return clip.with_suffix("") / clip.name


def main(hands: Path, scratch: Path) -> None:
    bare = Example.from_sample(crop(read_source(hands / "bare/rooms", "rooms", "coco")[0], 256, 1.5))
    marked = degraded(bare, "markers", Partner({"balls": 1}, 1, True), rng_for("video"))
    clean, recovered = (
        film(bare.image, 200, scratch / "bare.mp4"),
        recover(film(marked.image, 200, scratch / "short.mp4"), 200),
    )
    for label, where in {"on the hand": bare.hand, "where the markers were": marked.cover}.items():
        print(f"flicker {label}: {flicker(recovered, where) / flicker(clean, where):.2f} times the bare clip's")
    recover(film(marked.image, 2000, scratch / "long.mp4"), 2000)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
