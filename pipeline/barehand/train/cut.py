"""CUT (Park et al., 2020): unpaired translation that keeps each patch recognisable."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from barehand.nets.discriminator import PatchDiscriminator
from barehand.nets.unet import UNet
from barehand.train.objective import Batch, Losses
from barehand.train.paradigm import Paradigm, fooling, judging, shared_pixels

PATCHES = 256
PROJECTION_WIDTH = 256
TEMPERATURE = 0.07


def patch_nce(queries: Tensor, keys: Tensor) -> Tensor:
    """[N, patches, width] each. A query must pick out the key at its own place among those of its image."""
    logits = normalize(queries, dim=2) @ normalize(keys.detach(), dim=2).mT / TEMPERATURE
    places = torch.arange(logits.shape[1], device=logits.device).repeat(len(logits))
    return cross_entropy(logits.flatten(0, 1).float(), places)


class CutObjective(Paradigm):
    model: UNet

    def __init__(self, generator: UNet, judge_width: int) -> None:
        super().__init__(generator)
        self.judge = PatchDiscriminator(3, judge_width)
        self.projections = nn.ModuleList(
            nn.Sequential(nn.Linear(width, PROJECTION_WIDTH), nn.ReLU(), nn.Linear(PROJECTION_WIDTH, PROJECTION_WIDTH))
            for width in (3, *generator.widths)
        )

    def players(self) -> dict[str, nn.Module]:
        return {"translator": self.model, "projections": self.projections, "discriminator": self.judge}

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        bare, shared = batch["bare"], shared_pixels(batch)
        inputs = torch.cat([batch["unpaired_image"], bare])  # bare hands make the identity term
        outputs = self.restored(inputs)
        fake = outputs[: len(bare)] * shared
        patches = self._patches(outputs, inputs)
        yield {"fool": fooling(self.judge, fake), "contrast": self._contrast(patches)}
        yield {"projected_contrast": self._contrast([(after.detach(), before) for after, before in patches])}
        yield {"judge": judging(self.judge, fake, bare * shared)}

    def _patches(self, outputs: Tensor, inputs: Tensor) -> list[tuple[Tensor, Tensor]]:
        """For the pixels and each layer of the encoder: both images' features at the same random places."""
        with torch.no_grad():
            before = [inputs, *self.model.encode(inputs)]
        patches = []
        for pair in zip([outputs, *self.model.encode(outputs)], before, strict=True):
            queries, keys = (features.flatten(2).mT for features in pair)
            places = torch.randperm(keys.shape[1], device=keys.device)[:PATCHES]
            patches.append((queries[:, places], keys[:, places]))
        return patches

    def _contrast(self, patches: list[tuple[Tensor, Tensor]]) -> Tensor:
        layers = zip(self.projections, patches, strict=True)
        return torch.stack([patch_nce(project(queries), project(keys)) for project, (queries, keys) in layers]).mean()
