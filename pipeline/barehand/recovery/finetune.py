"""Adapting a model to one lab's markers, cameras and light, by DAD."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from barehand.config import DOMAINS, Compact, Domain, Schedule
from barehand.hand.open_hand import open_hand_folder
from barehand.recovery.translators import CompactModel, compact_network
from barehand.render.photo_sets import render_table
from barehand.render.priors import Studio
from barehand.seeds import rng_for
from barehand.sources.crops import read_table
from barehand.sources.outline import outlined
from barehand.sources.sample import Sample
from barehand.train.compact import CompactObjective, compact_batches
from barehand.train.loop import Run, train
from barehand.train.pools import Pool, Pools
from barehand.train.weights import save_network

RENDERS = SURVEYED = 200
GLOVE_AREA = 0.2  # of the square of the hand's size


def finetune(
    start: CompactModel, marked: Iterator[Sample], bare: Iterator[Sample] | None, settings: Compact, out: Path
) -> None:
    """Without bare footage, rendered hands stand in for it. `out.parent` holds the work, for resuming."""
    scratch, studio = out.parent, Studio(open_hand_folder(), start.size, start.margin, seed=0)
    own: dict[Domain, Pool] = {"markers": Pool(scratch / "marked.arrow", marked)}
    if bare is not None:
        own["bare"] = Pool(scratch / "bare.arrow", map(outlined, bare))
    renders = {}
    for domain in DOMAINS:
        render_table(studio, f"finetune-{domain}", domain, RENDERS, scratch / domain)
        renders[domain] = Pool(scratch / f"renders-{domain}.arrow", read_table(scratch / domain))

    pigments, gloved = _seen_markers(start, own["markers"])
    markers = settings.partner.markers | {"gloves": max(settings.partner.markers["gloves"], 0.7 * gloved)}
    settings = replace(settings, partner=replace(settings.partner, markers=markers))
    torch.manual_seed(0)
    objective = CompactObjective(settings, start.size, start.margin, compact_network(start.folder, start.device))
    batches = compact_batches(Pools(renders | own, renders, pigments=pigments), settings)
    train(objective, batches, settings.schedule, Run("finetune", scratch / "checkpoint.pt", 0, start.device))
    save_network(objective.model, out)


def _seen_markers(model: CompactModel, marked: Pool) -> tuple[list[np.ndarray], float]:
    """Colours of what the model already finds, and the share of gloved hands. The synthetic markers follow them."""
    rng, pigments, areas = rng_for("finetune"), [], []
    for index in rng.permutation(len(marked))[:SURVEYED]:
        image = marked[index].image
        found = image[cv2.erode(model(image[None], "markers")[1][0], None, iterations=2) == 255]
        pigments += list(rng.permutation(found)[:20] / 255)
        areas.append(len(found) / (model.size / model.margin) ** 2)
    return pigments, float(np.mean(np.array(areas) > GLOVE_AREA))


def finetune_settings(lab: Compact, steps: int) -> Compact:
    """Short and gentle, with more of each batch for the real footage than the lab profile gives it."""
    schedule = Schedule(steps, 6, "muon", learning_rate=1e-4, anneal=True, ema=0.99, checkpoint_steps=100)
    return replace(lab, objects=0.1, schedule=schedule, dad=replace(lab.dad, judged=2, adversarial=0.005))
