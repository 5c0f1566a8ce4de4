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

import cv2
import numpy as np

from barehand.media import video
from clips import film, marked_hands, motion

FRAME = (640, 360)


def swinging(photo: np.ndarray, count: int, path: Path) -> Path:
    pictures = (cv2.warpAffine(photo, motion(n)[:2], FRAME, borderMode=cv2.BORDER_REPLICATE) for n in range(count))
    return film(pictures, FRAME, path, qp="0", preset="ultrafast")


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
    hand = next(marked_hands(hands / "bare/rooms"))
    clean = swinging(hand.bare, 200, scratch / "bare.mp4")
    recovered = recover(swinging(hand.image, 200, scratch / "short.mp4"), 200)
    for label, where in {"on the hand": hand.hand, "where the markers were": hand.cover}.items():
        print(f"flicker {label}: {flicker(recovered, where) / flicker(clean, where):.2f} times the bare clip's")
    recover(swinging(hand.image, 2000, scratch / "long.mp4"), 2000)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
