"""Training M(X), and distilling it into m(X)."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate, max_pool2d

from barehand.nets.dino import PATCH
from barehand.nets.saliency import PatchSaliency, SaliencyNet
from barehand.nets.tensors import drawn, patches_as_mask
from barehand.train.frozen import Frozen
from barehand.train.objective import Batch, Losses, Objective, masked_mean

MAPS_A_BATCH = 2  # structure maps are far easier than photos
MAP_NOISE = 0.15


def saliency_loss(logits: Tensor, mask: Tensor, inside: Tensor) -> Tensor:
    return masked_mean(binary_cross_entropy_with_logits(logits, mask, reduction="none"), inside)


def patch_targets(saliency: Tensor) -> Tensor:
    """m(X)* = MaxPool(M(X), p), as [N, patches]."""
    return max_pool2d(saliency, PATCH).flatten(1)


def roughened(structure: Tensor) -> Tensor:
    """M will be asked about sketched maps, whose edges are soft and whose background is not quite black."""
    soft = interpolate(interpolate(structure, scale_factor=0.25, mode="area"), scale_factor=4, mode="bilinear")
    blotches = interpolate(torch.randn_like(structure[..., ::8, ::8]), scale_factor=8, mode="bilinear")
    softness, noise = torch.rand(2, len(structure), 1, 1, 1, device=structure.device)
    return (structure.lerp(soft, softness) + MAP_NOISE * noise * blotches).clamp(-1, 1)


class SaliencyObjective(Objective):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.model = SaliencyNet(width)

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        maps = batch["structure"][:MAPS_A_BATCH]
        photos, of_maps = self.model(torch.cat([batch["image"], roughened(maps)])).split(
            [len(batch["image"]), len(maps)]
        )
        is_known = drawn(maps).amax(dim=(2, 3), keepdim=True)
        yield {
            "photos": saliency_loss(photos, batch["visible"], batch["inside"]),
            "maps": saliency_loss(of_maps, drawn(maps), is_known) * len(maps) / len(photos),
        }

    def preview(self, batch: Batch) -> list[Tensor]:
        return [batch["image"], self.model(batch["image"]).sigmoid(), batch["visible"]]


class PatchSaliencyObjective(Objective):
    def __init__(self, dino: Frozen, teacher: Frozen, token_width: int, width: int) -> None:
        super().__init__()
        self.model = PatchSaliency(token_width, width)
        self.dino = dino
        self.teacher = teacher

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        images = torch.cat([batch["image"], batch["structure"]])
        targets = patch_targets(self.teacher(images).sigmoid())
        yield {"distillation": binary_cross_entropy_with_logits(self.model(self.dino(images)), targets)}

    def preview(self, batch: Batch) -> list[Tensor]:
        image = batch["image"]
        student = self.model(self.dino(image)).sigmoid()
        return [image, self.teacher(image).sigmoid(), patches_as_mask(student, image)]
