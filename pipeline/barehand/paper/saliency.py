"""App B: the hand's mask, and the saliency of each patch."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate, max_pool2d

from barehand.paper.frozen import PATCH, Frozen
from barehand.train.device import drawn, patches_as_mask
from barehand.train.layers import Residual, conv, doubled
from barehand.train.objective import Batch, Losses, Objective, masked_mean

MAPS_A_BATCH = 2  # structure maps are far easier than photos
MAP_NOISE = 0.15


class SaliencyNet(nn.Module):
    """M(X): a header of two parallel convolutions, then five residual blocks down and five up, with skips."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.config = {"width": width}
        widths = [width * factor for factor in (1, 1, 2, 4, 6, 8)]
        self.header = nn.ModuleList(conv(3, width // 2, kernel) for kernel in (3, 5))
        self.encoder = nn.ModuleList(
            nn.Sequential(conv(fine, coarse, stride=2), Residual(coarse)) for fine, coarse in pairwise(widths)
        )
        self.decoder = nn.ModuleList(
            nn.Sequential(conv(coarse * (1 if level == 0 else 2), fine, kernel=1), Residual(fine))
            for level, (coarse, fine) in enumerate(pairwise(widths[::-1]))
        )
        self.head = nn.Conv2d(2 * width, 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        """Logits [N, 1, H, W], for a photo or a structure map."""
        skips = [torch.cat([branch(image) for branch in self.header], dim=1)]
        for block in self.encoder:
            skips.append(block(skips[-1]))
        features = skips.pop()
        for block in self.decoder:
            features = torch.cat([doubled(block(features)), skips.pop()], dim=1)
        return self.head(features).float()


class PatchSaliency(nn.Module):
    """m(X): a four-layer MLP on each of DINO's patch tokens, as they are after so many `blocks`."""

    def __init__(self, token_width: int, width: int, blocks: int | None = None) -> None:
        super().__init__()
        self.config: dict[str, Any] = {"token_width": token_width, "width": width, "blocks": blocks}
        hidden = [nn.Sequential(nn.Linear(inputs, width), nn.GELU()) for inputs in (token_width, width, width)]
        self.layers = nn.Sequential(*hidden, nn.Linear(width, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        """[N, patches, token_width] -> logits [N, patches]."""
        return self.layers(tokens)[..., 0].float()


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
    def __init__(self, student: PatchSaliency, dino: Frozen, teacher: Frozen) -> None:
        super().__init__()
        self.model = student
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
