"""The shipped model's training set: bare hands, real markers, rooms, renders and objects, less what is held out."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, chain, count, islice, takewhile
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn.functional import interpolate

from barehand.compact.data import prepared, rendered
from barehand.compact.network import FindAndPaint
from barehand.execute.scratch import resumable
from barehand.hand import detector
from barehand.hand.sample import Sample, write_samples
from barehand.hardware import side_by_side
from barehand.media.images import encode_png, swap_red_and_blue
from barehand.media.photo import read_photo
from barehand.media.warp import cut
from barehand.recovery.frame import to_crop
from barehand.sources.cropping import crop
from barehand.sources.readers import read_source
from barehand.train.device import to_pictures, to_tensor
from barehand.train.mattes import STRIDE
from cutouts import TRAINING_OBJECTS, photos_of_objects, write_cutouts
from labels import HELD_OUT, TRAINING_LABELS, is_held_out, is_ringed, is_test_palm, read_labels, with_frames

RENDERS = {"bare": 100, "markers": 600, "objects": 400}
SIZE, MARGIN = 256, 1.5
# Every nth photo is taken: the green screen's are of a few hands in three poses.
SOURCES = {"bare/hagrid": 1, "bare/asl": 1, "bare/ti1k": 1, "bare/green-screen": 2, "bare/asl-large": 1}
SOURCES |= {"bare/palms": 1, "bare/bisindo": 1, "bare/counting": 1, "bare/janken": 1}
SOURCES |= {"occluded/cartons": 1, "occluded/egohands": 1}
CLIPS, CLIP_STEP = ("bare-hand", "hudor-bread", "hudor-card", "hudor-music", "hudor-paper"), 8
LOSSY, LOSSLESS = 90, 101  # WebP's qualities
ONE_BIT, PARTS_ONLY = [cv2.IMWRITE_PNG_BILEVEL, 1, cv2.IMWRITE_PNG_COMPRESSION, 9], np.uint8([1, 0, 0])


def write_training_set(hands: Path, work: Path, inpainter: FindAndPaint) -> None:
    listed = (
        replace(sample, domain=_domain(sample))
        for folder, every in SOURCES.items()
        for sample in read_source(hands / folder, Path(folder).name, "coco")[::every]
        if not is_test_palm(sample)
    )
    in_clips = (sample for name in CLIPS for sample in _hands_in_clip(hands / f"clips/{name}.mp4"))
    crops = (crop(sample, SIZE, MARGIN) for sample in chain(listed, in_clips) if not is_held_out(sample))
    tables = {
        "photos": chain(prepared(crops, SIZE, work / "photos"), _fingertips(hands / "bare/fingertips")),
        "renders": rendered("model", RENDERS, SIZE, MARGIN, work / "renders"),
        "labelled": _real_markers(hands / "marked/hot3d/train", inpainter),
        "rooms": map(_room, sorted((hands / "backgrounds").glob("*.jpg"))),
    }
    with resumable(work / "set", work / "unfinished", "set") as built:
        for name, samples in tables.items():
            write_samples(built / f"{name}.parquet", side_by_side(_packed, samples))
        write_cutouts(built / "objects", photos_of_objects(hands, TRAINING_OBJECTS))


def _domain(sample: Sample) -> str:
    """Left among the bare hands, the ones with rings would teach the model to keep rings."""
    return "objects" if sample.source == "cartons" else "markers" if is_ringed(sample) else "bare"


def _room(file: Path) -> Sample:
    return Sample(file.name, "rooms", encode_png(cv2.resize(read_photo(file), (SIZE, SIZE))))


def _real_markers(folder: Path, inpainter: FindAndPaint) -> Iterator[Sample]:
    """Their twins and masks are `inpainter`'s."""
    cpu, labels = torch.device("cpu"), [hand for hand in read_labels(TRAINING_LABELS) if hand.file not in HELD_OUT]
    for number, (hand, frame) in enumerate(with_frames(labels, folder)):
        move = to_crop(hand.box, SIZE, MARGIN)
        image, cover = cut(frame, move, SIZE), hand.discs(move, (SIZE, SIZE))
        recovery = inpainter(to_tensor(image[None], cpu), torch.zeros(1, dtype=int), to_tensor(cover[None], cpu))
        twin = cv2.copyTo(to_pictures(recovery.image)[0], cover, image.copy())
        mask = to_pictures(interpolate(recovery.structure[:, 3:], scale_factor=STRIDE, mode="bilinear") > 0)[0]
        pictures = dict(
            zip(("image", "twin", "cover", "mask"), map(encode_png, (image, twin, cover, mask)), strict=True)
        )
        geometry = {"size": SIZE, "affine": cv2.invertAffineTransform(move), "photo_size": frame.shape[1::-1]}
        yield Sample(f"hot3d/{number}", "hot3d", **pictures, **geometry)


def _packed(sample: Sample) -> Sample:
    """Small enough to copy. Photos become lossy, but for real markers; and structure as coarse as the network sees."""

    def webp(name: str, quality: int = LOSSLESS, change=lambda pixels: pixels) -> bytes | None:
        if (pixels := sample.pixels(name)) is None:
            return None
        _, encoded = cv2.imencode(".webp", swap_red_and_blue(change(pixels)), [cv2.IMWRITE_WEBP_QUALITY, quality])
        return encoded.tobytes()

    def coarse(pixels: np.ndarray) -> np.ndarray:
        return pixels[3::8, 3::8].repeat(8, axis=0).repeat(8, axis=1) & 0xF0

    pictures = {name: webp(name, LOSSLESS if sample.source == "hot3d" else LOSSY) for name in ("image", "twin")}
    pictures |= {"normal": webp("normal", change=coarse), "iuv": webp("iuv", change=lambda iuv: iuv * PARTS_ONLY)}
    if (mask := sample.pixels("mask")) is not None:
        pictures["mask"] = cv2.imencode(".png", mask, ONE_BIT)[1].tobytes()
    return replace(sample, **pictures, depth=None, mano=None, joints_3d=None, intrinsics=None)


def _hands_in_clip(clip: Path) -> Iterator[Sample]:
    """Read by OpenCV, since some are HLG video, which `recover` refuses; as plain RGB it is only a little flat."""
    capture = cv2.VideoCapture(clip)
    frames = takewhile(lambda frame: frame is not None, (capture.read()[1] for _ in count()))
    for number, frame in islice(enumerate(frames), 0, None, CLIP_STEP):
        image = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        for index, hand in enumerate(detector.find_hands(image)):
            name = f"{clip.stem}/{number}/{index}"
            yield Sample(name, "clips", encode_png(image), frame=number, keypoints=hand.keypoints, domain="bare")


def _fingertips(folder: Path) -> Iterator[Sample]:
    """Close-ups of nails on white, four to a crop, which makes their fingers as wide as a whole hand's."""
    for number, files in enumerate(batched(sorted(folder.glob("*.jpg"))[:248], 4)):
        tiles = [cv2.resize(read_photo(file), (SIZE // 2,) * 2, interpolation=cv2.INTER_AREA) for file in files]
        image = np.vstack([np.hstack([a, b[:, ::-1]])[:, :: -1 if number % 2 else 1] for a, b in batched(tiles, 2)])
        mask = cv2.medianBlur(cv2.compare(cv2.subtract(image[..., 0], image[..., 2]), 12, cv2.CMP_GT), 5)
        yield Sample(f"fingertips/{number}", "fingertips", encode_png(image), mask=encode_png(mask), domain="bare")
