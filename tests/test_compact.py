"""The compact translator's own parts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from barehand.degrade.backdrop import elsewhere
from barehand.degrade.example import Example
from barehand.degrade.partner import degraded
from barehand.metrics.paired import iou
from barehand.nets.compact import FindAndPaint
from barehand.nets.normalised import add_normalisation, fold_normalisation
from barehand.recovery.translators import CompactModel, compact_network
from barehand.render.photos import render_photos
from barehand.seeds import rng_for
from barehand.sources.outline import outlined
from barehand.train.compact import CompactObjective, compact_batches, overlap_loss, presence_loss
from barehand.train.loop import Run, train
from barehand.train.weights import save_network

CPU = torch.device("cpu")
WRITTEN_BY_0_1 = Path(__file__).with_name("format_1") / "model"
STRIPES = torch.linspace(-1, 1, 3 * 64 * 64).mul(97).sin().view(1, 3, 64, 64)
MARKERS = torch.zeros(1, dtype=int)


def test_weights_of_0_1_give_what_they_gave_then():
    result = compact_network(WRITTEN_BY_0_1, CPU)(STRIPES, MARKERS)
    means = [result.matte.mean(), (result.image - STRIPES).abs().mean(), result.fill.mean()]
    assert means == pytest.approx([0.38053, 0.24586, 0.07002], abs=1e-4)


def test_weights_of_0_1_can_be_trained_further_and_take_hints(demo, pools, tmp_path):
    start = compact_network(WRITTEN_BY_0_1, CPU)
    objective, schedule = CompactObjective(demo.compact, 64, 1.5, start), replace(demo.compact.schedule, steps=2)
    train(objective, compact_batches(pools, demo.compact), schedule, Run("old", tmp_path / "state", 0, CPU))
    save_network(objective.model, tmp_path)
    model, crop = CompactModel(tmp_path, CPU), pools.renders["markers"][0].image[None]
    assert not torch.equal(model.network.to_matte.weight.float(), start.to_matte.weight)
    assert model(crop, "markers", [np.array([[30.0, 30.0]])])[0].shape == crop.shape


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
    moved = elsewhere(replace(example, bare=pale_on_blue), np.zeros_like(pale_on_blue), rng_for(0))
    assert np.median(moved.bare[example.hand > 0, 0]) > 180 and not np.median(moved.bare[example.hand == 0])


def test_an_outline_is_nearer_the_truth_than_the_skeletons(studio):
    def overlaps(crop):
        rough = replace(crop, mask=None)
        return [iou(guess.silhouette(256) > 0, crop.pixels("mask") > 0) for guess in (rough, outlined(rough))]

    before, after = np.median(list(map(overlaps, render_photos(replace(studio, size=256), "a", "bare", range(9)))), 0)
    assert after > before


def test_synthetic_markers_take_a_labs_own_colours(demo, renders):
    partner, green = replace(demo.compact.partner, markers={"stickers": 1}), np.array([0.0, 1, 0])
    marked = [
        degraded(Example.from_sample(sample), "markers", partner, rng_for(sample.id), [green])
        for sample in renders["bare"]
    ]
    colours = np.concatenate([example.image[example.cover == 255] for example in marked])
    assert np.mean(~colours[:, [0, 2]].any(axis=1)) > 0.4
