"""Our translator: one small U-Net pass from a photo to a matte and its fill."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, pixel_shuffle

from barehand.config import MODES
from barehand.nets.blocks import Residual, conv, doubled
from barehand.nets.spread import spread

STRUCTURE_STRIDE = 4
# The matte is exactly 0 below this confidence, so that pixels with nothing to remove keep their values.
MATTE_RAMP = (0.15, 0.5)
CLEAN_BELOW = 0.2
DEFAULT_COLOURS = [(0.35, 0.0, -0.15), (0.0, 0.0, 0.0)]  # of skin and background, where none shows


class Recovery(NamedTuple):
    image: Tensor
    matte: Tensor
    fill: Tensor
    matte_logits: Tensor
    structure: Tensor  # [N, 4, H / 4, W / 4]: the bare hand's normal, then the logit of its mask


class CompactTranslator(nn.Module):
    def __init__(self, width: int, size: int = 256, margin: float = 1.5) -> None:
        """`size` and `margin` are those of the crops that it was trained on: it knows hands at that scale."""
        super().__init__()
        self.config: dict[str, Any] = {"width": width, "size": size, "margin": margin}
        w2, w4, w8, w16, w32 = width, 2 * width, 3 * width, 4 * width, 6 * width  # named by stride
        self.stem = conv(3, w2, kernel=4, stride=2)
        self.mode = nn.Embedding(len(MODES), w4)
        self.down4 = conv(w2, w4, stride=2)
        self.down8 = nn.Sequential(Residual(w4), conv(w4, w8, stride=2), Residual(w8))
        self.down16 = nn.Sequential(conv(w8, w16, stride=2), Residual(w16))
        self.down32 = nn.Sequential(conv(w16, w32, stride=2), Residual(w32), conv(w32, w16, kernel=1))
        self.context = nn.Conv2d(w16, w16, 1)
        self.up16 = nn.Sequential(Residual(w16), conv(w16, w8, kernel=1))
        self.up8 = nn.Sequential(Residual(w8), conv(w8, w4, kernel=1))
        self.up4 = Residual(w4)
        self.to_structure = nn.Conv2d(w4, 4, 1)
        self.with_structure = nn.Sequential(conv(w4 + 4, w4), conv(w4, w2, kernel=1))
        self.up2 = conv(w2, w2)
        self.to_matte = nn.Conv2d(w2, 4, 3, padding=1)
        self.with_colours = conv(w2 + 8, w2)
        self.to_fill = nn.Conv2d(w2, 4 * 4, 1)
        nn.init.normal_(self.mode.weight, std=0.2)
        nn.init.zeros_(self.to_matte.weight)
        nn.init.zeros_(self.to_fill.weight)

    def forward(self, image: Tensor, mode: Tensor, hint: Tensor | float = 0) -> Recovery:
        """`mode` [N] indexes MODES. H and W are multiples of 32.

        `hint` [N, 1, H / 2, W / 2] is added to the matte's logits.
        """
        x2 = self.stem(image)
        x4 = self.down4(x2)
        x4 = x4 + self.mode(mode)[..., None, None].to(x4.dtype)
        x8 = self.down8(x4)
        x16 = self.down16(x8)
        x32 = self.down32(x16)
        x32 = x32 + self.context(x32.mean(dim=(2, 3), keepdim=True))  # skin tone and light are global

        y4 = self.up4(x4 + doubled(self.up8(x8 + doubled(self.up16(x16 + doubled(x32))))))
        structure = self.to_structure(y4)
        y2 = self.up2(x2 + doubled(self.with_structure(torch.cat([y4, structure.tanh()], dim=1))))
        coarse_logits = 2 * self.to_matte(y2).float() - 3 + hint  # begin by replacing nothing
        logits = pixel_shuffle(coarse_logits, 2)
        fill = self._fill(image, y2, coarse_logits.amax(dim=1, keepdim=True), structure[:, 3:].float())
        low, high = MATTE_RAMP
        matte = ((logits.sigmoid() - low) / (high - low)).clamp(0, 1)
        return Recovery(image.lerp(fill, matte), matte, fill, logits, structure.float())

    def _fill(self, image: Tensor, features: Tensor, matte_logits: Tensor, hand_logits: Tensor) -> Tensor:
        """Spread the nearby skin and the nearby background under the matte, then choose between them and correct.

        A small network is slow to learn exact colours, so it is handed them and learns only edges and shading.
        """
        # Exactly 0 under the matte: even a trace of a marker's own colour would outweigh what is further off.
        clean = (1 - matte_logits.detach().sigmoid() / CLEAN_BELOW).clamp(min=0)
        hand = interpolate(hand_logits.detach(), scale_factor=2, mode="bilinear").sigmoid()
        weights = clean * (torch.cat([hand, 1 - hand], dim=1) - 0.25).clamp(min=0).square()
        colours = spread(interpolate(image, scale_factor=0.5, mode="bilinear"), weights, DEFAULT_COLOURS)
        features = self.with_colours(
            torch.cat([features, torch.cat([colours, weights], dim=1).to(features.dtype)], dim=1)
        )
        correction, choice = pixel_shuffle(self.to_fill(features), 2).float().split([3, 1], dim=1)
        skin, background = interpolate(colours, scale_factor=2, mode="bilinear").chunk(2, dim=1)
        is_skin = (
            2 * choice + interpolate(hand_logits.detach(), scale_factor=4, mode="bilinear").clamp(-2, 2)
        ).sigmoid()
        return background.lerp(skin, is_skin) + 0.3 * correction
