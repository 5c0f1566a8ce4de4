"""Each loss against a value worked out by hand."""

import math
from dataclasses import replace

import pytest
import torch
from torch import nn, tensor

from barehand.compact.objective import presence_loss, structure_loss
from barehand.config import Dad
from barehand.evidence.estimators import PoseNet
from barehand.evidence.layout import UNPAIRED
from barehand.evidence.rivals import (
    CycleObjective,
    GaneratedObjective,
    Pix2pixObjective,
    UagObjective,
    paper_objective,
    patch_nce,
    rival_objective,
)
from barehand.paper.frozen import Frozen
from barehand.paper.saliency import patch_targets, saliency_loss
from barehand.paper.sketcher import fixed_point_loss, masked_patches, token_loss
from barehand.paper.tokenizer import TokenizerObjective, annealed, kl_from_uniform, least_squares
from barehand.paper.translator import WrappingTranslator
from barehand.paper.unet import UNet
from barehand.train import dad
from barehand.train.dad import DadObjective, Translation, background_loss, fooling_loss, judging_loss
from barehand.train.loop import Run, train
from barehand.train.mattes import overlap_loss
from barehand.train.pairs import DadBatches
from barehand.train.weights import load_network, save_network

LN2, LN3 = math.log(2), math.log(3)


def image(*rows):
    return tensor([[rows]], dtype=torch.float32)


def approx(value):
    return pytest.approx(value, abs=1e-5)


def test_saliency_ignores_padding():
    # Probabilities 1/2 and 3/4 for hand pixels; the third pixel is padding.
    loss = saliency_loss(image([0, LN3, -9]), image([1, 1, 1]), image([1, 1, 0]))
    assert loss.item() == approx((LN2 + math.log(4 / 3)) / 2)


def test_a_patch_is_as_salient_as_its_most_salient_pixel():
    saliency = torch.zeros(1, 1, 32, 32)
    saliency[0, 0, 3, 20], saliency[0, 0, 31, 0] = 0.5, 1
    assert patch_targets(saliency).tolist() == [[0, 0.5, 1, 0]]


def test_eq_2_kl_and_patchgan_terms():
    logits = tensor([LN3, 0]).view(1, 2, 1, 1)
    assert kl_from_uniform(logits).item() == approx(0.75 * math.log(1.5) + 0.25 * math.log(0.5))
    assert least_squares([tensor([0.0, 1.0]), tensor([0.5])], 1).item() == approx((0.5 + 0.25) / 2)


def test_eq_2_schedules(demo):
    settings = replace(demo.tokenizer, anneal_steps=5000, kl=6.6e-7)
    assert [annealed(step, settings) for step in (0, 2500, 9000)] == [(1, 0), (0.75, 3.3e-7), (0.5, 6.6e-7)]


class Constant(nn.Module):
    def __init__(self, value):
        super().__init__()
        self.value = value

    def forward(self, *_):
        return self.value


def test_eq_2_in_full(demo):
    objective = TokenizerObjective(replace(demo.tokenizer, anneal_steps=10, kl=2.0, adversarial=0.01))
    objective.model.logits = lambda _: tensor([LN3, 0]).view(1, 2, 1, 1)
    objective.model.decoder = Constant(torch.full((1, 3, 4, 4), 0.5))
    objective.discriminators = nn.ModuleList([Constant(tensor([0.2]))])
    tokenizer, judge = objective.losses({"structure": torch.ones(1, 3, 4, 4)}, step=5)
    assert tokenizer == {"kl": approx(0.130812), "reconstruction": approx(0.25), "fool": approx(0.0064)}
    assert judge == {"judge": approx(0.04 + 0.64)}


def test_eq_3_hides_the_least_salient_at_inference_and_samples_in_training():
    saliency = tensor([[0.0, 1.0, 0.5, 0.75]])
    assert masked_patches(saliency, 0.5, sample=False).tolist() == [[True, False, True, False]]
    torch.manual_seed(0)
    rates = masked_patches(saliency.expand(20_000, 4), 0.25, sample=True).float().mean(dim=0)
    assert rates.tolist() == pytest.approx([4 / 7, 0, 2 / 7, 1 / 7], abs=0.01)


def test_eq_4_in_both_forms():
    logits, tokens = tensor([LN3, 0]).view(1, 2, 1, 1), tensor([0.25, 0.75]).view(1, 2, 1, 1)
    assert token_loss(logits, tokens, "squared").item() == approx(0.25)
    assert token_loss(logits, tokens, "cross_entropy").item() == approx(0.25 * math.log(4 / 3) + 0.75 * math.log(4))


def test_eq_6_stops_the_targets_gradient():
    once, twice = image([1, 0]).requires_grad_(), image([0, 0]).requires_grad_()
    loss = fixed_point_loss(once, twice)
    loss.backward()
    assert loss.item() == 0.5 and twice.grad.tolist() == [[[[-1, 0]]]] and once.grad is None


def test_eq_8_background_term_at_full_and_half_size():
    x, background = image([0, 0], [0, 2]), image([1, 0], [1, 0])
    assert background_loss(image([1, 5], [3, 5]), x, background).item() == (1 + 9) / 4
    assert background_loss(image([2.5]), x, background).item() == ((2.5 - 0.5) * 0.5) ** 2


def test_eq_8_and_9_adversarial_terms():
    unpaired, partner, real = tensor([0.2, 0.4]), tensor([0.9]), tensor([1.5])
    assert fooling_loss(unpaired, partner).item() == approx(0.7 + 0.1)
    assert judging_loss([unpaired, partner, real], tensor(0.5)).item() == approx(0.3 + 0.4 + 0.5)


class Reads(nn.Module):
    """A discriminator whose score is its input's last channel, less its first if it has two."""

    def forward(self, images, mode):
        return images[:, -1:] - images[:, :1] * (images.shape[1] == 2)


class AddsATenth(DadObjective):
    def translate(self, images, modes, batch):
        return Translation([images + 0.1], image([1, 0]).expand(2, 1, 1, 2), {})


def dad_losses(monkeypatch, **changes):
    monkeypatch.setattr(dad, "TOLERANCE", (0.5, 0.5))
    objective = AddsATenth(nn.Identity(), Dad(judged=1, discriminator_width=1, paired=2, background=10, adversarial=1))
    objective.result = objective.process = Reads()
    either = {"inside": image([1, 1]), "cover": image([0, 0]), "mode": tensor([0])}
    batch = either | {f"unpaired_{key}": value for key, value in either.items()}
    batch |= {"image": image([0.6, 0.6]), "bare": image([0.9, 0.9]), "unpaired_image": image([0.2, 0.2])}
    translator, judges = objective.losses(batch | changes, step=0)
    return translator | judges


def test_eq_8_and_9_in_full(monkeypatch):
    assert dad_losses(monkeypatch) == {
        "paired": approx(2 * 0.2),
        "background": approx(10 * (0.01 / 2 + 0.01 / 2)),
        "fool_result": approx(0.7 + 0.3),
        "fool_process": approx(0.9 + 0.9),
        "judge_result": approx(0.3 + 0.2 + 0.1),
        "judge_process": approx(0.1 + 0.4 + 0.7),
    }


def test_a_degradation_frees_the_background_under_it(monkeypatch):
    assert dad_losses(monkeypatch, cover=image([0, 1]))["background"].item() == approx(10 * 0.01 / 2)


def test_one_images_padding_is_hidden_in_all_that_are_judged_with_it(monkeypatch):
    # The second pixel is 0 in all three images, so it scores 0 against targets of 0, 0.5 and 1.
    losses = dad_losses(monkeypatch, unpaired_inside=image([1, 0]))
    assert losses["judge_result"].item() == approx((0.3 + 0.2 + 0.1 + 0 + 0.5 + 1) / 2)


def test_structure_is_learned_only_where_it_is_known():
    normal = torch.full((2, 3, 4, 4), -1.0)
    normal[0] = tensor([0.0, 0, 1]).view(3, 1, 1)
    predicted = torch.zeros(2, 4, 1, 1)
    predicted[1] = 9
    everywhere = torch.ones(2, 1, 4, 4)
    assert structure_loss(predicted, normal, everywhere, everywhere).item() == approx(LN2 + 1 / 3)


def test_overlap_is_each_examples_dice():
    target, confidence = torch.zeros(2, 2, 1, 2, 2)
    target[0, 0, 0], confidence[0, 0, 0, 0] = 1, 1  # half of a mark is found; the second hand is bare, and left so
    assert overlap_loss(confidence, target).item() == approx((1 - 0.501 / 0.751) / 2)


def test_presence_looks_for_a_mark_on_the_hand_only():
    assert presence_loss(image([9, LN3, -5]), image([0, 1, 1])).item() == approx(math.log(4 / 3))


def test_cuts_patches_must_pick_out_their_own_place():
    keys = torch.eye(2)[None]
    wrong = math.log(1 + math.exp(1 / 0.07))
    assert patch_nce(3 * keys, keys).item() == approx(wrong - 1 / 0.07)
    assert patch_nce(keys.flip(1), keys).item() == approx(wrong)


class Shift(nn.Module):
    def __init__(self, by):
        super().__init__()
        self.by = by

    def forward(self, images, structure=None):
        return [images + self.by]


class Brightness(nn.Module):
    def forward(self, images):
        return images[:, -3:].mean()


def flat_batch():
    levels = {
        "image": 0.1,
        "bare": 0.5,
        "unpaired_image": 0.2,
    }
    masks = {"inside": 1, "unpaired_inside": 1, "hand": 0, "unpaired_hand": 1}
    return {key: torch.full((1, 1 if key in masks else 3, 2, 2), float(v)) for key, v in (levels | masks).items()}


def all_terms(objective, batch):
    return {name: value.item() for turn in objective.losses(batch, 0) for name, value in turn.items()}


def test_cyclegans_terms():
    objective = CycleObjective(Shift(0.2), 8, 8)
    objective.inverse, objective.judges = Shift(-0.1), nn.ModuleList([Brightness(), Brightness()])
    # Both fakes are 0.4, and both round trips end 0.1 too high.
    expected = {"fool_bare": 0.36, "cycle": 0.2, "identity": 0.1, "judge_bare": (0.16 + 0.25) / 2}
    expected |= {"fool_marked": 0.36, "inverse_cycle": 0.2, "inverse_identity": 0.05, "judge_marked": (0.16 + 0.64) / 2}
    assert all_terms(objective, flat_batch()) == approx(expected)


def test_ganerated_asks_for_each_photos_own_silhouette():
    objective = GaneratedObjective(Shift(0.2), 8, 8)
    objective.inverse, objective.judges = Shift(-0.1), nn.ModuleList([Brightness(), Brightness()])
    objective.silhouettes = nn.Conv2d(3, 1, 1, bias=False)
    nn.init.constant_(objective.silhouettes.weight, 1 / 3)
    terms = all_terms(objective, flat_batch())
    # The logits are the brightness: 0.4 in both fakes. The marked photo is all hand, and the bare one has none.
    softplus = lambda logit: math.log(1 + math.exp(logit))  # noqa: E731
    assert (terms["silhouette"], terms["inverse_silhouette"]) == approx((softplus(-0.4), softplus(0.4)))
    assert terms["silhouettes"] == approx((softplus(0.5) + softplus(-0.2)) / 2)


def test_uag_fixes_its_attention_and_then_judges_only_what_that_picks():
    objective, (marked, bare) = UagObjective(8, 8, steps=10), torch.rand(2, 1, 3, 32, 32)
    nn.init.constant_(objective.model.attender.head[-1].bias, -9)
    nn.init.constant_(objective.model.generator.head[-1].bias, 1)
    assert torch.allclose(objective.restored(marked), marked)
    assert objective.judged_parts(marked, bare, step=2) == (1, 1)
    of_marked, of_bare = objective.judged_parts(marked, bare, step=3)
    assert not of_marked.any() and of_bare.all()
    assert not any(parameter.requires_grad for parameter in objective.model.attender.parameters())


@pytest.mark.parametrize("name", [*UNPAIRED, "syn-pix2pix"])
def test_every_rival_leaves_the_identity(demo, pools, tmp_path, name):
    objective, cpu, photo = rival_objective(name, 8, 8, steps=3), torch.device("cpu"), torch.rand(1, 3, 64, 64)
    assert torch.equal(objective.restored(photo), photo)
    batches, schedule = DadBatches(pools, demo.paper.partner, 2, 2, 0), replace(demo.translator.schedule, steps=3)
    train(objective, batches, schedule, Run(name, tmp_path / "checkpoint", 0, cpu))
    assert not torch.equal(objective.restored(photo), photo)


def test_a_filtered_translator_keeps_what_passes_and_fills_from_the_structures_own_side():
    translator, (photo, structure, hole) = WrappingTranslator(8, 8, filtered=True), -torch.ones(3, 1, 3, 64, 64)
    nn.init.constant_(translator.filter.head[-1].bias, -9)
    photo[..., :32], structure[..., :32] = 0.5, 1  # the hand is the left half
    photo[..., 16:48, 16:48], hole[..., 16:48, 16:48] = 1, 1
    hole = hole[:, :1].clamp(min=0)
    result = translator.filtered(photo, structure, forced=hole).image
    assert torch.equal(result * (1 - hole), photo * (1 - hole))
    assert result[0, 0, 32, [29, 34]].tolist() == pytest.approx([0.5, -1], abs=0.01)


def test_pix2pixs_terms():
    objective = Pix2pixObjective(Shift(0.2), 8)
    objective.judge = Brightness()
    assert all_terms(objective, flat_batch()) == approx({"paired": 4, "fool": 0.49, "judge": (0.09 + 0.25) / 2})


@pytest.mark.parametrize(
    "change", [{"paradigm": "cycle"}, {"paradigm": "paired"}, {"network": "unet"}, {"structured": False}, {"matte": 0}]
)
def test_table_2s_variants_learn_and_heed_the_structure_only_if_told_to(demo, pools, tmp_path, change):
    settings = replace(demo.translator, **change)
    objective, cpu = paper_objective(Frozen(nn.Conv2d(3, 4, 1)), settings), torch.device("cpu")
    batches, schedule = DadBatches(pools, demo.paper.partner, 2, 2, 0.5), replace(settings.schedule, steps=2)
    before = [parameter.clone() for parameter in objective.model.parameters()]
    train(objective, batches, schedule, Run("variant", tmp_path / "checkpoint", 0, cpu))
    assert not all(map(torch.equal, before, objective.model.parameters()))

    save_network(objective.model, tmp_path)
    saved, (photo, *structures) = load_network(WrappingTranslator, tmp_path, cpu, UNet), torch.rand(3, 1, 3, 64, 64)
    assert torch.equal(*(saved(photo, structure)[-1] for structure in structures)) != settings.structured


def test_the_pose_network_points_at_its_brightest_cell():
    network, logits = PoseNet("resnet18", 64), torch.zeros(1, 21, 64)
    logits[:, :, 2 * 8 + 5] = 50  # row 2, column 5
    assert network.points(logits)[0, 0].tolist() == approx([43.5, 19.5])
    assert network(torch.zeros(1, 3, 64, 64)).shape == logits.shape
