"""The refiner: a small U-Net that redraws a crop's fill and matte at the photo's own resolution, and its training."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pixel_shuffle

from barehand.compact.export import pictures, save_graph, traced, unit
from barehand.compact.network import merged
from barehand.degrade.example import Example
from barehand.recovery.detail import windows
from barehand.recovery.frame import drafted, painted, whole_image
from barehand.recovery.model import Model
from barehand.train.batches import Arrays, stacked
from barehand.train.layers import Residual, conv, silent
from barehand.train.mattes import contrast, fill_losses, matte_of, matte_target
from barehand.train.objective import Batch, Losses, Objective, masked_mean

TILE, TILES_PER_HAND = 80, 8
EDGE_WEIGHT, MATTE_WEIGHT = 0.7, 0.15


class Refiner(nn.Module):
    """Widths are named by their stride."""

    def __init__(self, w2: int = 16, w4: int = 32, w8: int = 48) -> None:
        super().__init__()
        self.down2, self.down4 = conv(10, w2, kernel=4, stride=2), nn.Sequential(conv(w2, w4, stride=2), conv(w4, w4))
        self.body8 = nn.Sequential(conv(w4, w8, stride=2), Residual(w8), conv(w8, w4, kernel=1))
        self.up4 = nn.Sequential(Residual(w4), conv(w4, w2, kernel=1))
        self.up2 = nn.Sequential(conv(w2, w2), silent(nn.Conv2d(w2, 4 * 4, 3, padding=1)))

    def forward(self, window: Tensor, rough: Tensor, matte: Tensor) -> tuple[Tensor, Tensor]:
        """The fill and its matte's logits. Beside the matte, `window - rough` is the detail that is to be continued."""
        detail = window - rough
        x2 = self.down2(torch.cat([8 * detail * (1 - matte).square(), 2 * detail, 2 * rough, matte], dim=1))
        x4 = self.down4(x2)
        correction = pixel_shuffle(self.up2(merged(self.up4(merged(self.body8(x4), x4)), x2)), 2).float()
        return rough + 0.1 * correction[:, :3], 8 * (matte - 0.6) + 2 * correction[:, 3:]


class RefinerObjective(Objective):
    def __init__(self) -> None:
        super().__init__()
        self.model = Refiner()

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        fill, logits = self.model(batch["image"], batch["rough"], batch["matte"])
        target = matte_target(batch["cover"], contrast(batch["image"], batch["bare"]))
        counted = batch["reach"] * torch.maximum(matte_of(logits.detach()), target)
        error, edges = fill_losses(fill - batch["bare"], counted)
        matte_error = binary_cross_entropy_with_logits(logits, target, reduction="none")
        yield {
            "fill": error,
            "edges": EDGE_WEIGHT * edges,
            "matte": MATTE_WEIGHT * masked_mean(matte_error, batch["reach"]),
        }

    def preview(self, batch: Batch) -> list[Tensor]:
        fill, logits = self.model(batch["image"], batch["rough"], batch["matte"])
        matte = matte_of(logits) * batch["reach"]
        return [batch["image"], batch["rough"], matte, batch["image"].lerp(fill, matte), batch["bare"]]


def tiles_of(model: Model, large: Example, rng: np.random.Generator) -> Iterator[Arrays]:
    """What the refiner would be shown of a large marked crop, with the truth."""
    found = list(windows(large.image, painted(model, drafted(model, large.image, whole_image(large.image), "markers"))))
    for window in (found[index] for index in rng.permutation(len(found))[:TILES_PER_HAND]):
        layers = {name: getattr(large, name)[window.region] for name in ("image", "bare", "cover")}
        layers |= {"rough": window.rough, "matte": np.uint8(255 * window.matte), "reach": np.uint8(255) * window.reach}
        spare = np.array(window.matte.shape) - TILE
        (top, left), (below, right) = rng.integers(spare.clip(0) + 1), (-spare).clip(0)
        yield {
            name: cv2.copyMakeBorder(
                layer[top : top + TILE, left : left + TILE], 0, below, 0, right, cv2.BORDER_REPLICATE
            )
            for name, layer in layers.items()
        }


@dataclass(frozen=True)
class TileBatches:
    tiles: list[Arrays]
    batch: int

    def __call__(self, rng: np.random.Generator) -> Arrays:
        def turned(tile: Arrays) -> Arrays:
            turns, side = int(rng.integers(4)), rng.choice([-1, 1])
            return {name: np.rot90(layer[::side], turns) for name, layer in tile.items()}

        return stacked([turned(self.tiles[index]) for index in rng.integers(len(self.tiles), size=self.batch)])


class _Refining(nn.Module):
    def __init__(self, refiner: nn.Module) -> None:
        super().__init__()
        self.refiner = refiner

    def forward(self, windows: Tensor, roughs: Tensor, mattes: Tensor) -> tuple[Tensor, Tensor]:
        fills, logits = self.refiner(unit(windows), unit(roughs), mattes[:, None])
        return pictures(fills), matte_of(logits).squeeze(1)


def save_refiner(refiner: nn.Module, folder: Path) -> None:
    window = torch.zeros(1, TILE, TILE, 3, dtype=torch.uint8)
    feed = {"windows": window, "roughs": window.clone(), "mattes": torch.zeros(1, TILE, TILE)}
    save_graph(traced(_Refining(refiner.cpu().eval()), feed, ["fills", "tight_mattes"]), folder / "refiner.onnx")
