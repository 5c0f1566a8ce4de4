"""The shipped model and the detector, through the command and the Python function."""

import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

import barehand
from barehand.errors import BarehandError
from barehand.hand.detector import find_hands
from barehand.hand.detector_models import model_file
from barehand.hand.skeleton import keypoint_error
from barehand.media import video
from barehand.media.photo import read_photo
from barehand.metrics.paired import psnr
from barehand.recovery.translators import compact_network, model_folder
from barehand.render.photos import render_photos
from barehand.sources.readers import read_source
from footage import write_video
from support import SHARED, needs_shared, noise_image, run


@pytest.fixture(scope="module")
def marked(studio):
    return list(render_photos(replace(studio, size=256), "shipped model test", "markers", range(0, 60, 5)))


def gain(sample, image):
    twin, cover = sample.pixels("twin"), sample.pixels("cover")
    return psnr(image, twin, cover) - psnr(sample.pixels("image"), twin, cover)


def test_the_model_is_small():
    network = compact_network(model_folder("shipped"), torch.device("cpu"))
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, 256, 256), torch.zeros(1, dtype=int))
    assert counter.get_total_flops() < 4e9 and (model_folder("shipped") / "model.safetensors").stat().st_size < 10e6


def test_arrays_and_pil_images_lose_their_markers(marked):
    assert np.mean([gain(s, barehand.recover(s.pixels("image"), keypoints=s.keypoints[:, :2])) for s in marked]) > 6
    image = marked[0].pixels("image")
    from_pil = barehand.recover(Image.fromarray(image), cropped=True)
    np.testing.assert_array_equal(from_pil, barehand.recover(image, cropped=True))
    np.testing.assert_array_equal(image, marked[0].pixels("image"))


def test_no_colour_survives_around_a_blurred_marker(marked):
    bare, dot = marked[0].pixels("twin"), np.zeros((256, 256), np.float32)
    centre = cv2.minMaxLoc(cv2.distanceTransform(marked[0].pixels("mask"), cv2.DIST_L2, 3))[3]
    dot = cv2.GaussianBlur(cv2.circle(dot, centre, 7, 1, -1), (0, 0), 1.5)
    result = barehand.recover(cv2.blendLinear(np.full_like(bare, (0, 0, 255)), bare, dot, 1 - dot), cropped=True)
    change = result.astype(int) - bare
    assert (change[..., 2] - change[..., 0])[dot > 0].max() < 35


def test_the_function_explains_what_it_cannot_do():
    with pytest.raises(BarehandError, match="no hand"):
        barehand.recover(noise_image(0))
    with pytest.raises(BarehandError, match="uint8"):
        barehand.recover(np.zeros((9, 9, 3)))


def test_the_commands_status_tells_whether_all_was_done(marked, tmp_path):
    (tmp_path / "in").mkdir()
    noise_image(0).save(tmp_path / "in/empty.png")
    assert "no hand was found" in run("barehand", "recover", tmp_path / "in", tmp_path / "a", fails=True)
    (tmp_path / "in/hand.png").write_bytes(marked[0].image)
    assert "2 files" in run("barehand", "recover", tmp_path / "in", tmp_path / "b", "--cropped")
    assert gain(marked[0], read_photo(tmp_path / "b/hand.png")) > 3
    (tmp_path / "in/broken.jpg").write_text("")
    assert "broken.jpg: not an image" in run(
        "barehand", "recover", tmp_path / "in", tmp_path / "b", "--cropped", fails=True
    )


def test_a_video_with_keypoints_on_some_frames_is_recovered_on_all(marked, tmp_path):
    sample = marked[0]
    write_video(tmp_path / "take.mkv", [sample.pixels("image")] * 9, "ffv1", "bgr0")
    coco = {
        "images": [{"id": frame, "file_name": "take.mkv", "frame": frame} for frame in (0, 8)],
        "annotations": [{"image_id": frame, "keypoints": sample.keypoints.ravel().tolist()} for frame in (0, 8)],
    }
    (tmp_path / "k.json").write_text(json.dumps(coco))
    run("barehand", "recover", tmp_path / "take.mkv", tmp_path / "out", "--keypoints", tmp_path / "k.json")
    assert [gain(sample, frame) > 3 for frame in video.frames(tmp_path / "out/take.mkv")] == [True] * 9
    with (tmp_path / "out/recovery.csv").open(encoding="utf-8-sig") as table:
        assert ["position guessed" in row["doubt"] for row in csv.DictReader(table)] == [False, *[True] * 7, False]


def test_finetuning_makes_a_model_that_recover_takes(marked, tmp_path):
    write_video(tmp_path / "take.mp4", [sample.pixels("image") for sample in marked])
    run("barehand", "finetune", tmp_path / "take.mp4", tmp_path / "model", "--cropped", "--steps", 3)
    image = marked[0].pixels("image")
    tuned = barehand.recover(image, cropped=True, model=tmp_path / "model")
    assert gain(marked[0], tuned) > 3 and (tuned != barehand.recover(image, cropped=True)).any()


def test_a_detector_file_that_differs_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("BAREHAND_DETECTOR", str(tmp_path))
    (tmp_path / "hand_landmark_full.tflite").write_text("")
    with pytest.raises(BarehandError, match="SHA-256"):
        model_file("hand_landmark")


@needs_shared
def test_the_detector_finds_two_small_hands_in_a_large_frame():
    frame, truth = np.full((1080, 1920, 3), 150, np.uint8), []
    for sample, (x, y) in zip(
        read_source(SHARED / "bare/ti1k", "s", "coco")[::100], [(100, 80), (1400, 700)], strict=False
    ):
        photo = read_photo(sample.image)
        frame[y : y + photo.shape[0], x : x + photo.shape[1]] = photo
        truth.append(sample.keypoints + np.array([x, y, 0]))
    found = sorted((hand.keypoints for hand in find_hands(frame)), key=lambda hand: hand[0, 0])
    assert [keypoint_error(hand[:, :2], known) < 0.08 for hand, known in zip(found, truth, strict=True)] == [True, True]
