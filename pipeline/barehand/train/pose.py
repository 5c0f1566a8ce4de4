"""Training the pose network."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from barehand.degrade.camera import filmed
from barehand.nets.pose import STAGES, STRIDE, PoseNet
from barehand.nets.tensors import patches_as_mask
from barehand.pretrained import pretrained
from barehand.train.batches import Arrays, stacked
from barehand.train.objective import Batch, Losses, Objective, masked_mean
from barehand.train.pools import Pool

SPREAD = 0.7 * STRIDE  # of the target around each joint


@dataclass(frozen=True)
class PoseBatches:
    pool: Pool
    batch: int

    def __call__(self, rng: np.random.Generator) -> Arrays:
        examples = (filmed(self.pool.draw(rng), rng) for _ in range(self.batch))
        return stacked([{"image": e.image, "keypoints": np.asarray(e.keypoints, np.float32)} for e in examples])


class PoseObjective(Objective):
    model: PoseNet

    def __init__(self, backbone: str, size: int) -> None:
        super().__init__()
        self.model = PoseNet(backbone, size)
        self.model.backbone.load_state_dict(pretrained(backbone, **STAGES).state_dict())

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        logits, (truth, visibility) = self.model(batch["image"]), batch["keypoints"].split([2, 1], dim=2)
        distances = (truth[:, :, None] - self.model.cells(truth.device)).square().sum(dim=3)
        target, labelled = torch.softmax(-distances / (2 * SPREAD**2), dim=2), (visibility > 0).float()
        yield {
            "heatmaps": masked_mean(-(target * logits.log_softmax(dim=2)).sum(dim=2, keepdim=True), labelled),
            "places": masked_mean((self.model.points(logits) - truth).abs() / STRIDE, labelled),
        }

    def preview(self, batch: Batch) -> list[Tensor]:
        image = batch["image"]
        return [image, patches_as_mask(self.model(image).softmax(dim=2).sum(dim=1), image)]
