"""The compact translator's batches, and what a run needs before and after its steps."""

from dataclasses import replace

import cv2
import numpy as np
import torch

from barehand.compact.network import FindAndPaint, Recovery
from barehand.config import MODES, Compact, Domain
from barehand.seeds import rng_for
from barehand.train.device import to_pictures, to_tensor
from barehand.train.pairs import DadBatches
from barehand.train.pools import Pools

SURVEYED, TYPICAL = 100, 32
GLOVE_AREA = 0.2  # of the square of the hand's size


def compact_batches(pools: Pools, settings: Compact) -> DadBatches:
    shares = settings.objects, settings.rendered, settings.untouched, settings.window
    return DadBatches(pools, settings.partner, settings.schedule.batch, settings.dad.judged, *shares)


def suited_to_own_gear(batches: DadBatches, start: FindAndPaint) -> DadBatches:
    """Synthetic gear takes the colours of what `start` finds on the marked photos, and as many hands wear gloves."""
    rng, marked, pigments, areas = rng_for("own gear"), batches.pools.photos["markers"], [], [0.0]
    for index in rng.permutation(len(marked))[:SURVEYED]:
        image = marked[index].image
        found = image[cv2.erode(translate_directly(start, image[None], "markers")[1][0], None) == 255]
        pigments += list(rng.permutation(found)[:20] / 255)
        areas.append(len(found) / (len(image) / start.config["margin"]) ** 2)
    chances, gloved = batches.partner.markers, float(np.mean(np.array(areas) > GLOVE_AREA))
    partner = replace(batches.partner, markers=chances | {"gloves": max(chances.get("gloves", 0), 0.7 * gloved)})
    pools = replace(batches.pools, real=batches.pools.real._replace(pigments=pigments))
    return replace(batches, pools=pools, partner=partner)


def typical_crops(batches: DadBatches) -> list[np.ndarray]:
    """For `save_model`."""
    return list(replace(batches, pairs=TYPICAL, window=1)(rng_for("typical"))["image"])


def translate_directly(network: FindAndPaint, crops: np.ndarray, remove: Domain) -> tuple[np.ndarray, np.ndarray]:
    """With its first argument given, a `Translator`: the network alone, without recovery's rules for its matte."""
    device = next(network.parameters()).device
    with torch.inference_mode():
        modes = torch.full((len(crops),), MODES.index(remove), device=device)
        recovery: Recovery = network(to_tensor(crops, device), modes)
    return to_pictures(recovery.image), to_pictures(recovery.matte)
