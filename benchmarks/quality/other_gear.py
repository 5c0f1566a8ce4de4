"""Rings, gloves and rigs. They have no bare twin, so count on the sheets what has gone."""

import cv2
import numpy as np

from barehand.hand.skeleton import hand_box
from barehand.media.photo import read_photo
from bench import Bench, views

SHOWN = 30


def other_gear(bench: Bench) -> None:
    if bench.held_out:
        return
    for kind in ("rings", "gloves"):
        folder, samples = bench.hands / "marked" / kind, bench.source(f"marked/{kind}")
        out, table = bench.command(folder, kind, "--keypoints", folder / "annotations.json")
        print(
            f"{kind}: {(table.changed_pixels > 0).sum()} of {len(table)} changed, {(table.doubt != '').sum()} doubtful"
        )
        shown = samples[:: len(samples) // SHOWN][:SHOWN]
        pairs = [(read_photo(s.image), read_photo(out / s.image.relative_to(folder))) for s in shown]
        bench.sheet(kind, [views(hand_box(s.keypoints), 180, *pair) for s, pair in zip(shown, pairs, strict=True)], 10)
    for kind in ("rigs", "cyberglove"):
        out, table = bench.command(folder := bench.hands / "marked" / kind, kind)
        found = table[table.hands > 0]
        counts = f"{(found.changed_pixels > 0).sum()} changed and {(found.doubt != '').sum()} doubtful"
        print(f"{kind}: a hand was found in {len(found)} of {len(table)}; of those, {counts}")
        columns = [[_square(read_photo(root / row.file)) for root in (folder, out)] for row in found.itertuples()]
        for (_, after), doubt in zip(columns, found.doubt, strict=True):
            cv2.putText(after, doubt, (4, 14), cv2.FONT_HERSHEY_PLAIN, 1, (255, 255, 0))
        bench.sheet(kind, columns, 5)


def _square(photo: np.ndarray) -> np.ndarray:
    return views(np.append(np.array(photo.shape[1::-1]) / 2, max(photo.shape)), 320, photo, margin=1)[0]
