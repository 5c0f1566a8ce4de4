"""Cut real objects out of photos with SAM 2, as `hand_files.objects` takes them.

python model/cutouts.py PHOTOS OUT
"""

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from barehand.hand import detector
from barehand.media import video
from barehand.media.images import IMAGE_SUFFIXES
from barehand.media.photo import read_photo
from barehand.progress import counted
from barehand.sources.cutouts import CUTOUT_SIDE
from barehand.store.tree import find_files
from barehand.train.device import imagenet_normalised, to_tensor

SAM, SIDE = "facebook/sam2.1-hiera-tiny", 512  # half the side that it was trained at, for a quarter of the time
GRID = 5  # prompts a side
# Of each folder, every nth photo and each clip's first frame. Test objects come from test sources alone.
TRAINING_OBJECTS = {"occluded/cartons": 2, "occluded/egohands": 12, "marked/hot3d/train": 4, "backgrounds": 3}
TEST_OBJECTS = {"marked/hot3d/test": 4, "marked/cyberglove": 3, "occluded/core50": 1}
SURE, SOLID, AREAS = 0.85, 0.75, (0.004, 0.4)  # SAM's own score; shares of the convex hull and of the photo


@cache
def _sam() -> torch.nn.Module:
    from transformers import Sam2Config, Sam2Model  # slow to import

    config = Sam2Config.from_pretrained(SAM)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
    return Sam2Model.from_pretrained(SAM, config=config).eval()


@torch.inference_mode()
def segmented(image: np.ndarray, prompts: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """For each of [N, points, 2] prompts, the mask that SAM 2 is surest of, and how sure it is."""
    size = np.array(image.shape[1::-1])
    square = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA if size.min() > SIDE else cv2.INTER_CUBIC)
    points = torch.tensor(prompts * SIDE / size).float()[None]
    found = _sam()(imagenet_normalised(to_tensor(square[None], torch.device("cpu"))), points)
    scores, best = found.iou_scores[0].max(dim=1)
    logits = found.pred_masks[0, range(len(best)), best].numpy()
    return [cv2.compare(cv2.resize(each, size), 0, cv2.CMP_GT) for each in logits], scores.numpy()


def objects_in(image: np.ndarray) -> Iterator[np.ndarray]:
    """RGBA cut-outs of whatever is whole, solid and no part of a hand."""
    size, taken = np.array(image.shape[1::-1]), np.zeros(image.shape[:2], np.uint8)
    for hand in detector.find_hands(image):
        cv2.polylines(taken, [np.int32(hand.keypoints[[0, 1, 2, 5, 9, 13, 17], :2])], True, 255, 1)
    palms = cv2.countNonZero(taken)
    masks, scores = segmented(image, (np.indices((GRID, GRID)).T.reshape(-1, 1, 2) + 1) / (GRID + 1) * size)
    for mask in (masks[index] for index in np.argsort(-scores) if scores[index] > SURE):
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not outlines or cv2.countNonZero(mask & taken) > 0.2 * (palms or cv2.countNonZero(mask)):
            continue
        outline = max(outlines, key=cv2.contourArea)
        area, (x, y, width, height) = cv2.contourArea(outline), cv2.boundingRect(outline)
        is_whole = min(x, y, *(size - [x + width, y + height])) > 2 and min(width, height) >= 24
        is_solid = area > SOLID * cv2.contourArea(cv2.convexHull(outline))
        if is_whole and is_solid and AREAS[0] < area / size.prod() < AREAS[1]:
            taken |= (mask := cv2.fillPoly(np.zeros_like(mask), [outline], 255))
            cutout = np.dstack([image, cv2.erode(mask, None)])[y : y + height, x : x + width]
            scale = min(1, CUTOUT_SIDE / max(width, height))
            if not _may_be_skin(cutout):
                yield cv2.resize(cutout, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _may_be_skin(cutout: np.ndarray) -> bool:
    """The detector misses some hands."""
    red, green, blue = np.median(cutout[cutout[..., 3] > 127, :3], axis=0)
    return 1.1 * green < red < 1.7 * green and 0.6 * green < blue < 1.1 * green


def write_cutouts(out: Path, photos: Iterable[np.ndarray]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for number, photo in enumerate(counted(photos, "objects", "photos")):
        for index, cutout in enumerate(objects_in(photo)):
            Image.fromarray(cutout).save(out / f"{number:05d}-{index}.webp", quality=90)


def photos_of_objects(hands: Path, sources: dict[str, int]) -> Iterator[np.ndarray]:
    for folder, every in sources.items():
        yield from map(read_photo, find_files(hands / folder, IMAGE_SUFFIXES)[::every])
        yield from (next(video.frames(clip)) for clip in find_files(hands / folder, {".mp4"}))


if __name__ == "__main__":
    photos, out = map(Path, sys.argv[1:])
    if out.exists():
        sys.exit(f"{out} exists; name a new folder")
    write_cutouts(out, photos_of_objects(photos, {".": 1}))
