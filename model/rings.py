"""Finding the photos of bare hands that show a ring."""

from pathlib import Path

import numpy as np
import torch

from barehand.degrade.canvas import stroke
from barehand.device import mixed_precision, pick_device
from barehand.hand.skeleton import FINGERS, finger_width
from barehand.nets.compact import CompactTranslator
from barehand.nets.tensors import to_tensor
from barehand.sources.crop import crop
from barehand.sources.readers import read_source
from barehand.train.weights import load_network

SIZE = 256
RING_PIXELS = 15


def ring_scores(model: Path, source: Path) -> dict[str, float]:
    """By file name: how sure the model is of a ring-sized mark on the first bone of the middle or ring finger."""
    device, scores = pick_device(), {}
    network = load_network(CompactTranslator, model, device)
    for sample in read_source(source, source.name, "coco"):
        hand = crop(sample, SIZE, 1.5)
        with torch.inference_mode(), mixed_precision(device):
            recovery = network(to_tensor(hand.decoded_image()[None], device), torch.zeros(1, dtype=int, device=device))
        zone = np.zeros((SIZE, SIZE), np.uint8)
        for base, middle in hand.keypoints[FINGERS[2:4, :2], :2]:
            stroke(zone, base + np.outer([0.3, 0.75], middle - base), 0.7 * finger_width(hand.keypoints))
        confidence = recovery.matte_logits.sigmoid()[0, 0].cpu().numpy()[zone > 0]
        scores[sample.image.relative_to(source).as_posix()] = float(np.sort(confidence)[-RING_PIXELS:].mean())
    return scores
