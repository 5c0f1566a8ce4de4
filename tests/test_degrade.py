from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from barehand.config import MODES, Partner
from barehand.degrade.augment import moved, moved_structure, random_move
from barehand.degrade.canvas import Canvas, RealGear
from barehand.degrade.example import Example
from barehand.degrade.gear import band
from barehand.degrade.objects import held_object, read_cutouts
from barehand.degrade.partner import MARKERS, degraded
from barehand.degrade.scene import darker_skin
from barehand.errors import BarehandError
from barehand.mesh.views import sample_views
from barehand.metrics.paired import iou
from barehand.render.maps import normal_error_degrees
from barehand.render.numba_backend import render_maps
from barehand.render.priors import surface_of
from barehand.seeds import rng_for
from barehand.sources.cutouts import convert_cutouts
from barehand.train.pairs import DadBatches


def only(kind, widen=0.0):
    return Partner({kind: 1}, widen, lifelike=False)


@given(st.integers(0))
def test_an_augmented_normal_map_matches_a_render_of_the_moved_mesh(hands, seed):
    rng, size = rng_for(seed), 192
    (view,) = sample_views(hands, [rng], size, margin=2.2)
    move = random_move(rng, size)
    augmented = moved_structure(render_maps(surface_of(view), view.intrinsics, size).normal, "normal", move)

    turn = np.eye(3)
    turn[:2, :2] = move[:, :2] / np.sqrt(abs(np.linalg.det(move[:, :2])))
    surface = surface_of(view)._replace(vertices=(view.vertices @ turn.T).astype(np.float32))
    if np.linalg.det(turn) < 0:  # now the other hand
        surface = surface._replace(faces=surface.faces[:, ::-1].copy())
    truth = render_maps(surface, np.vstack([move, [0, 0, 1]]) @ view.intrinsics @ turn.T, size)

    both = truth.mask & augmented.any(axis=2)
    assert iou(truth.mask, augmented.any(axis=2)) > 0.93
    assert np.median(normal_error_degrees(augmented[both], truth.normal[both])) < 4


def test_moving_an_iuv_map_invents_no_part(renders):
    iuv = renders["bare"][0].pixels("iuv")
    assert set(np.unique(moved_structure(iuv, "iuv", random_move(rng_for(0), 64))[..., 0])) <= set(
        np.unique(iuv[..., 0])
    )


@given(st.integers(0))
def test_keypoints_move_with_the_image(renders, seed):
    example = Example.from_sample(renders["bare"][0])
    x, y = example.keypoints[9, :2]
    dot = np.exp(-np.square(np.indices((64, 64)) - [[[y]], [[x]]]).sum(axis=0) / 8)
    result = moved(replace(example, image=np.uint8(255 * np.dstack([dot] * 3))), random_move(rng_for(seed), 64))
    moments = cv2.moments(result.image[..., 0])
    assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] == pytest.approx(
        result.keypoints[9, :2], abs=0.15
    )


@pytest.mark.parametrize("kind", MARKERS)
@pytest.mark.parametrize("has_keypoints", [True, False])
def test_degradations_change_only_the_hand_and_say_where(renders, kind, has_keypoints):
    marked = 0
    for index, sample in enumerate(renders["bare"]):
        example = Example.from_sample(sample if has_keypoints else replace(sample, keypoints=None))
        result = degraded(example, "markers", only(kind), rng_for(index))
        changed = (result.image != example.image).any(axis=2)
        marked += changed.any()
        assert not changed[example.hand == 0].any() and not changed[result.cover == 0].any()
        np.testing.assert_array_equal(result.bare, example.image)
    assert marked >= 9  # of 12: a finger may hide its own ring


def test_a_band_is_hidden_by_the_finger_in_front_of_it(renders):
    example = Example.from_sample(renders["bare"][0])
    index_finger, thumb_tip = (replace(example, parts=np.full((64, 64), part, np.uint8)) for part in (2, 16))
    assert band(Canvas(index_finger, rng_for(0)), 5, 0.5, 0.5).any()
    assert not band(Canvas(thumb_tip, rng_for(0)), 5, 0.5, 0.5).any()


def test_darker_skin_leaves_a_differently_coloured_background_alone(renders):
    example = Example.from_sample(renders["bare"][0])
    pale_on_blue = np.where(example.hand[..., None], np.uint8([230, 180, 160]), np.uint8([0, 60, 200]))
    result = darker_skin(replace(example, image=pale_on_blue, bare=pale_on_blue), rng_for(0))
    assert np.median(result.bare[example.hand > 0, 0]) < 170
    assert np.median(result.bare[example.hand == 0], axis=0).tolist() == [0, 60, 200]


def test_widening_lets_marks_stick_out(renders):
    example = Example.from_sample(renders["bare"][0])
    covers = [degraded(example, "markers", only("spot", 0.05), rng_for(index)).cover for index in range(10)]
    assert np.max(covers, axis=0)[example.hand == 0].any()


def test_a_crop_with_no_labels_at_all_can_be_degraded(renders):
    example = Example.from_sample(replace(renders["bare"][0], keypoints=None, mask=None))
    for mode in MODES:
        assert degraded(example, mode, only("line"), rng_for(0)).cover.any()


@pytest.mark.parametrize("lifelike", [False, True])
def test_untouched_pairs_ask_for_no_change(pools, lifelike):
    partner = replace(only("spot", widen=1), lifelike=lifelike)
    batch = DadBatches(pools, partner, pairs=40, judged=2, objects=0.3, rendered=0.2, untouched=1)(rng_for(0))
    assert batch["cover"][:2].any(axis=(1, 2)).all() and not batch["cover"][2:].any()
    np.testing.assert_array_equal(batch["image"][2:], batch["bare"][2:])
    np.testing.assert_array_equal(batch["unpaired_mode"], batch["mode"][:2])


def test_a_real_object_hides_the_palm_and_is_hidden_by_some_fingers(renders):
    example, blue = Example.from_sample(renders["bare"][0]), np.tile(np.uint8([0, 0, 255, 255]), (9, 9, 1))
    core, hidden = cv2.erode(example.hand, None) > 0, []
    for seed in range(30):
        canvas = Canvas(example, rng_for(seed), real=RealGear(cutouts=[blue]))
        canvas.finger *= 4  # so that the object is larger than the crop
        held_object(canvas, real_share=1)
        hidden.append(canvas.cover == 255)
        assert (np.count_nonzero(canvas.image[hidden[-1]], axis=1) == 1).all()  # it may be recoloured
    share = np.mean(hidden, axis=0)
    assert share[core & (example.parts == 1)].mean() > 0.75 > share[core & (example.parts > 1)].mean() > 0.4


def test_cutouts_lose_their_empty_border_and_need_one(tmp_path):
    (folder := tmp_path / "objects").mkdir()
    picture = Image.new("LA", (900, 900))
    picture.paste((200, 255), (100, 100, 500, 300))
    picture.save(folder / "Mug.PNG")
    convert_cutouts(folder, tmp_path / "out")
    (mug,) = read_cutouts(tmp_path / "out")
    assert mug.shape == (96, 192, 4) and (mug == (200, 200, 200, 255)).all()

    picture.convert("RGB").save(folder / "photo.jpg")
    with pytest.raises(BarehandError, match=r"photo\.jpg should show an opaque object on a transparent background"):
        convert_cutouts(folder, tmp_path / "out")


@pytest.mark.parametrize("may_hold", [False, True])
def test_a_translator_that_is_not_told_what_to_remove_never_sees_an_object_stay(pools, monkeypatch, may_hold):
    held = []
    monkeypatch.setattr("barehand.degrade.scene.held_object", held.append)
    DadBatches(pools, replace(only("spot"), lifelike=True), 40, 1, objects=0, may_hold=may_hold)(rng_for(0))
    assert bool(held) == may_hold
