"""Green-screen photos composited on backgrounds, with their chroma keys as true masks."""

import json
from pathlib import Path

import cv2
import numpy as np

from barehand.media.images import IMAGE_SUFFIXES, encode_png, to_bytes
from barehand.media.photo import read_photo
from barehand.seeds import rng_for
from barehand.store.tree import find_files

# Frames of one gesture are near-duplicates, so a whole gesture is held out, and so are its backgrounds.
HELD_OUT_GESTURE = "scissors"


def chroma_key(photo: np.ndarray) -> np.ndarray:
    """The largest region that is not green: the hand, with as much of the arm as shows."""
    red, green, blue = photo.transpose(2, 0, 1).astype(int)
    not_green = np.uint8(green - np.maximum(red, blue) < 8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.medianBlur(not_green, 5))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()


def composite(source: Path, backgrounds: Path, held_out: bool, out: Path) -> Path:
    """Write one side of the split as a COCO source with masks."""
    coco, scenes = json.loads((source / "annotations.json").read_text()), find_files(backgrounds, IMAGE_SUFFIXES)
    scenes = scenes[-len(scenes) // 4 :] if held_out else scenes[: -len(scenes) // 4]
    images = {i["id"]: i for i in coco["images"] if i["original"].startswith(HELD_OUT_GESTURE) == held_out}
    annotations = [annotation for annotation in coco["annotations"] if annotation["image_id"] in images]
    out.mkdir(parents=True, exist_ok=True)
    for annotation in annotations:
        image = images[annotation["image_id"]]
        photo = read_photo(source / image["file_name"]).copy()
        key = chroma_key(photo)
        photo[..., 1] = np.minimum(photo[..., 1], photo[..., ::2].max(axis=2))  # a green rim would give the edge away
        scene = cv2.resize(read_photo(scenes[rng_for(image["id"]).integers(len(scenes))]), key.shape[::-1])
        opacity = cv2.GaussianBlur(key.astype(np.float32), (3, 3), 0)
        image["file_name"], annotation["mask_file"] = f"{image['id']}.png", f"{image['id']}-mask.png"
        (out / image["file_name"]).write_bytes(encode_png(cv2.blendLinear(photo, scene, opacity, 1 - opacity)))
        (out / annotation["mask_file"]).write_bytes(encode_png(to_bytes(key)))
    (out / "annotations.json").write_text(json.dumps({"images": list(images.values()), "annotations": annotations}))
    return out
