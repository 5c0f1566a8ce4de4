"""The compact translator's own parts."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from barehand.compact.data import outlined
from barehand.compact.export import load_model, save_model
from barehand.compact.network import FindAndPaint
from barehand.compact.objective import CompactObjective, mirrored, presence_loss
from barehand.compact.training import compact_batches, typical_crops
from barehand.degrade.augment import moved
from barehand.degrade.canvas import Canvas, RealGear
from barehand.degrade.example import Example
from barehand.degrade.markers import transplanted_beads
from barehand.degrade.partner import degraded
from barehand.degrade.scene import elsewhere
from barehand.metrics.paired import iou
from barehand.recovery.api import crop_translator
from barehand.recovery.model import Model
from barehand.render.photos import render_photos
from barehand.seeds import rng_for
from barehand.train.device import to_pictures, to_tensor
from barehand.train.layers import add_normalisation, fold_normalisation
from barehand.train.loop import Run, train
from barehand.train.mattes import matte_target, overlap_loss

CPU = torch.device("cpu")
WRITTEN_BY_0_3 = Path(__file__).with_name("format_1") / "model"
STRIPES = torch.linspace(-1, 1, 3 * 64 * 64).mul(97).sin().view(1, 3, 64, 64)
MARKERS = torch.zeros(1, dtype=int)


def test_weights_of_0_3_give_what_they_gave_then():
    network, matte, hole = load_model(WRITTEN_BY_0_3), torch.zeros(1, 1, 64, 64), np.s_[..., 20:40, 20:40]
    matte[hole] = 1
    found = network.finder(STRIPES, MARKERS)
    fill = network.painter(STRIPES, matte, found.structure[:, 3:].sigmoid(), *found[3:])[0][hole]
    figures = [found.logits.mean(), found.logits.std(), fill.mean(), fill.std()]
    assert figures == pytest.approx([-0.00854, 0.61985, 0.01153, 0.1516], abs=1e-4)


def test_a_folder_of_0_3_is_converted_once_and_left_as_it_is(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    logits = Model(WRITTEN_BY_0_3).find(crop := to_pictures(STRIPES)[0], "markers").logits
    expected = load_model(WRITTEN_BY_0_3).finder(to_tensor(crop[None], CPU), MARKERS).logits[0, 0]
    np.testing.assert_allclose(logits, expected, atol=1e-4)
    assert Model(WRITTEN_BY_0_3).size == 64 and capsys.readouterr().err.count("Converting") == 1
    assert [file.name for file in WRITTEN_BY_0_3.iterdir()] == ["model.safetensors"]


def test_weights_of_0_3_can_be_trained_further(demo, pools, tmp_path):
    start = load_model(WRITTEN_BY_0_3)
    objective, schedule = CompactObjective(demo.compact, 64, 1.5, start), replace(demo.compact.schedule, steps=2)
    train(objective, batches := compact_batches(pools, demo.compact), schedule, Run("old", tmp_path / "state", 0, CPU))
    save_model(objective.network, tmp_path, typical_crops(batches))
    assert not torch.equal(load_model(tmp_path).finder.to_matte.weight, start.finder.to_matte.weight)
    crops = np.stack([pools.renders["markers"][index].image for index in range(4)])
    images, mattes = crop_translator(tmp_path)(crops, "markers")
    np.testing.assert_array_equal(images[mattes == 0], crops[mattes == 0])


def test_a_mirrored_batch_has_the_normals_of_a_mirrored_hand(demo, pools):
    example = pools.renders["bare"][0]
    expected = moved(example, np.array([[-1.0, 0, 63], [0, 1, 0]])).structure
    flipped = mirrored({"structure": to_tensor(example.structure[None], CPU)})["structure"]
    assert np.abs(to_pictures(flipped)[0].astype(int) - expected).max() <= 1


def test_the_target_matte_leaves_out_a_fringe_that_does_not_show():
    cover, difference = torch.tensor([[1, 0.2, 0.2, 0, 0], [0, 0, 0.2, 0, 0.2]])[:, None, None, None]
    assert matte_target(cover, difference).flatten().tolist() == [1, 0, 1, 0, 0]


def test_transplanted_beads_do_to_the_host_what_they_did_to_the_donor(renders):
    host = Example.from_sample(renders["bare"][0])
    skin, cover = np.full_like(host.bare, 160), cv2.circle(np.zeros_like(host.hand), (30, 30), 2, 255, -1)
    donor = replace(host, bare=skin, image=np.where(cover[..., None], np.uint8(80), skin), cover=cover)
    transplanted_beads(canvas := Canvas(host, rng_for(0)), donor)
    covered = canvas.cover > 0
    assert covered.sum() > 13 and canvas.image[covered].mean() < 0.7 * host.bare[covered].mean()
    np.testing.assert_array_equal(canvas.image[~covered], host.bare[~covered])


def test_folding_the_normalisation_away_changes_no_output():
    torch.manual_seed(0)
    network = FindAndPaint(8)
    for parameter in network.parameters():
        nn.init.normal_(parameter, std=0.05)
    plain = network(STRIPES, MARKERS).fill
    add_normalisation(network)
    network(torch.randn(4, 3, 64, 64), MARKERS.repeat(4))
    normalised = network.eval()(STRIPES, MARKERS).fill
    fold_normalisation(network)
    torch.testing.assert_close(network(STRIPES, MARKERS).fill, normalised)
    assert not torch.allclose(normalised, plain) and network.state_dict().keys() == FindAndPaint(8).state_dict().keys()


def test_a_missed_ring_costs_nearly_as_much_as_a_missed_glove():
    nothing, ring, glove = torch.zeros(3, 1, 1, 100, 100)
    ring[..., :10, :10], glove[..., :50, :] = 1, 1
    assert overlap_loss(nothing, ring) > 0.9 * overlap_loss(nothing, glove)
    assert overlap_loss(ring, ring) == overlap_loss(nothing, nothing) == 0 < overlap_loss(ring, nothing)


def test_an_unpaired_photo_needs_a_mark_on_its_hand():
    logits, hand = torch.full((1, 1, 100, 100), -4.0), torch.zeros(1, 1, 100, 100)
    logits[..., :5, :5], hand[..., 50:, :] = 8, 1
    assert presence_loss(logits, hand) > 3 and presence_loss(logits, 1 - hand) < 0.01


def test_another_backdrop_keeps_the_hand_and_replaces_the_rest(renders):
    example = Example.from_sample(renders["bare"][0])
    pale_on_blue = np.where(example.hand[..., None], np.uint8([230, 180, 160]), np.uint8([0, 60, 200]))
    placed = elsewhere(replace(example, bare=pale_on_blue), np.zeros_like(pale_on_blue), rng_for(0))
    assert np.median(placed.bare[example.hand > 0, 0]) > 180 and not np.median(placed.bare[example.hand == 0])


def test_an_outline_is_nearer_the_truth_than_the_skeletons(studio):
    def overlaps(crop):
        rough = replace(crop, mask=None)
        return [iou(guess.silhouette(256) > 0, crop.pixels("mask") > 0) for guess in (rough, outlined(rough))]

    before, after = np.median(list(map(overlaps, render_photos(replace(studio, size=256), "a", "bare", range(9)))), 0)
    assert after > before


def test_synthetic_markers_take_a_labs_own_colours(demo, renders):
    partner, green = replace(demo.compact.partner, markers={"stickers": 1}), np.array([0.0, 1, 0])
    marked = [
        degraded(Example.from_sample(sample), "markers", partner, rng_for(sample.id), RealGear([green]))
        for sample in renders["bare"]
    ]
    colours = np.concatenate([example.image[example.cover == 255] for example in marked])
    assert np.mean(~colours[:, [0, 2]].any(axis=1)) > 0.4
