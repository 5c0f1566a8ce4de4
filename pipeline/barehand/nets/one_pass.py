"""The compact translator that barehand 0.1 trained. Users have weights for it, which must always open."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, pixel_shuffle, pixel_unshuffle

from barehand.config import MODES
from barehand.nets.blocks import Residual, conv, doubled
from barehand.nets.matte import Recovery, matte_of
from barehand.nets.spread import SKIN_AND_BACKGROUND, spread

CLEAN_BELOW = 0.2


class CompactTranslator(nn.Module):
    def __init__(self, width: int, size: int = 256, margin: float = 1.5) -> None:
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

    def forward(self, image: Tensor, mode: Tensor, hint: Tensor | None = None) -> Recovery:
        x2 = self.stem(image)
        x4 = self.down4(x2)
        x4 = x4 + self.mode(mode)[..., None, None].to(x4.dtype)
        x8 = self.down8(x4)
        x16 = self.down16(x8)
        x32 = self.down32(x16)
        x32 = x32 + self.context(x32.mean(dim=(2, 3), keepdim=True))

        y4 = self.up4(x4 + doubled(self.up8(x8 + doubled(self.up16(x16 + doubled(x32))))))
        structure = self.to_structure(y4)
        y2 = self.up2(x2 + doubled(self.with_structure(torch.cat([y4, structure.tanh()], dim=1))))
        coarse_logits = 2 * self.to_matte(y2).float() - 3 + (0 if hint is None else pixel_unshuffle(hint, 2))
        logits = pixel_shuffle(coarse_logits, 2)
        fill = self._fill(image, y2, coarse_logits.amax(dim=1, keepdim=True), structure[:, 3:].float())
        matte = matte_of(logits, low=0.15, high=0.5)
        return Recovery(image.lerp(fill, matte), matte, fill, logits, structure.float())

    def _fill(self, image: Tensor, features: Tensor, matte_logits: Tensor, hand_logits: Tensor) -> Tensor:
        clean = (1 - matte_logits.detach().sigmoid() / CLEAN_BELOW).clamp(min=0)
        hand = interpolate(hand_logits.detach(), scale_factor=2, mode="bilinear").sigmoid()
        weights = clean * (torch.cat([hand, 1 - hand], dim=1) - 0.25).clamp(min=0).square()
        colours = spread(interpolate(image, scale_factor=0.5, mode="bilinear"), weights, SKIN_AND_BACKGROUND)
        features = self.with_colours(
            torch.cat([features, torch.cat([colours, weights], dim=1).to(features.dtype)], dim=1)
        )
        correction, choice = pixel_shuffle(self.to_fill(features), 2).float().split([3, 1], dim=1)
        skin, background = interpolate(colours, scale_factor=2, mode="bilinear").chunk(2, dim=1)
        is_skin = (
            2 * choice + interpolate(hand_logits.detach(), scale_factor=4, mode="bilinear").clamp(-2, 2)
        ).sigmoid()
        return background.lerp(skin, is_skin) + 0.3 * correction
