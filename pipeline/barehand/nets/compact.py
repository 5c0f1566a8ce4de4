"""Our translator: one small U-Net finds what is to go, and a second paints the skin that it hid."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, pixel_shuffle, pixel_unshuffle

from barehand.config import MODES
from barehand.nets.blocks import Residual, conv, doubled
from barehand.nets.matte import STRUCTURE_STRIDE as STRIDE
from barehand.nets.matte import Recovery, matte_of
from barehand.nets.spread import SKIN_AND_BACKGROUND, spread

CELL = STRIDE**2  # no layer works on single pixels, which would be slow; each sees cells of this many


class FindAndPaint(nn.Module):
    def __init__(self, width: int, size: int = 256, margin: float = 1.5) -> None:
        """`size` and `margin` are those of the crops that it was trained on: it knows hands at that scale."""
        super().__init__()
        self.config: dict[str, Any] = {"width": width, "size": size, "margin": margin}
        self.finder = Finder(2 * width, 4 * width, 6 * width, 8 * width)
        self.painter = Painter(2 * width, 4 * width, 6 * width)

    def forward(self, image: Tensor, mode: Tensor, hint: Tensor | None = None) -> Recovery:
        """`mode` [N] indexes MODES. H and W are multiples of 32. `hint` [N, 1, H, W] adds to the matte's logits."""
        logits, structure, features = self.finder(image, mode)
        logits = logits if hint is None else logits + hint
        matte = matte_of(logits, low=0.05, high=0.25)  # generous: a rim of marker is worse than a wider fill
        fill = self.painter(image, matte.detach(), structure[:, 3:].detach().sigmoid(), features)
        return Recovery(image.lerp(fill, matte), matte, fill, logits, structure)


class Finder(nn.Module):
    """Widths and features are named by their stride."""

    def __init__(self, w4: int, w8: int, w16: int, w32: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.PixelUnshuffle(STRIDE), conv(3 * CELL, w4, kernel=1), Residual(w4))
        self.mode = nn.Embedding(len(MODES), w8)
        self.down8 = nn.Sequential(conv(w4, w8, stride=2), Residual(w8))
        self.down16 = nn.Sequential(conv(w8, w16, stride=2), Residual(w16))
        self.down32 = nn.Sequential(conv(w16, w32, stride=2), Residual(w32))
        self.context = nn.Conv2d(w32, w32, 1)
        self.up32 = nn.Sequential(Residual(w32), conv(w32, w16, kernel=1))
        self.up16 = nn.Sequential(Residual(w16), conv(w16, w8, kernel=1))
        self.up8 = nn.Sequential(conv(w8, w8), conv(w8, w4, kernel=1))
        self.up4 = Residual(w4)
        self.to_structure = nn.Conv2d(w4, 4, 1)
        self.to_matte = nn.Conv2d(w4, CELL, 1)
        nn.init.normal_(self.mode.weight, std=0.2)
        nn.init.zeros_(self.to_matte.weight)

    def forward(self, image: Tensor, mode: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The matte's logits, the bare structure, and features for the painter."""
        x4 = self.stem(image)
        x8 = self.down8(x4)
        x8 = x8 + self.mode(mode)[..., None, None].to(x8.dtype)
        x16 = self.down16(x8)
        x32 = self.down32(x16)
        x32 = x32 + self.context(x32.mean(dim=(2, 3), keepdim=True))  # skin tone and light are global
        y16 = _merged(self.up32(x32), x16)
        y8 = _merged(self.up16(y16), x8)
        y4 = self.up4(_merged(self.up8(y8), x4))
        logits = 2 * pixel_shuffle(self.to_matte(y4), STRIDE).float() - 3  # begin by replacing nothing
        return logits, self.to_structure(y4).float(), [y4, y8, y16]


class Painter(nn.Module):
    def __init__(self, w4: int, w8: int, w16: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv(4 * CELL + 3 + w4, w4, kernel=1), Residual(w4))
        self.down8, self.down16 = conv(w4, w8, stride=2), conv(w8, w16, stride=2)
        self.found8, self.found16 = conv(w8, w8, kernel=1), conv(w16, w16, kernel=1)
        self.body8 = Residual(w8)
        self.up16 = nn.Sequential(Residual(w16), conv(w16, w8, kernel=1))
        self.up8 = nn.Sequential(Residual(w8), conv(w8, w4, kernel=1))
        self.up4 = Residual(w4)
        self.to_correction = nn.Conv2d(w4, 3 * CELL, 3, padding=1)
        nn.init.zeros_(self.to_correction.weight)

    def forward(self, image: Tensor, matte: Tensor, hand: Tensor, found: list[Tensor]) -> Tensor:
        """A small network is slow to learn exact colours, so it corrects a blurred guess, made of what is near."""
        skin, blur = _nearby_colours(image, matte, hand)
        guess = image.lerp(interpolate(blur, scale_factor=STRIDE, mode="bilinear"), matte)
        given = [pixel_unshuffle(guess, STRIDE), pixel_unshuffle(matte, STRIDE), skin, found[0]]
        x4 = self.stem(torch.cat([g.to(found[0].dtype, memory_format=torch.channels_last) for g in given], dim=1))
        x8 = self.body8(self.down8(x4) + self.found8(found[1]))
        x16 = self.down16(x8) + self.found16(found[2])
        y4 = self.up4(_merged(self.up8(_merged(self.up16(x16), x8)), x4))
        return guess.add(pixel_shuffle(self.to_correction(y4), STRIDE), alpha=0.25)


def _merged(coarse: Tensor, fine: Tensor) -> Tensor:
    return doubled(coarse).add_(fine)


def _nearby_colours(image: Tensor, matte: Tensor, hand: Tensor) -> tuple[Tensor, Tensor]:
    """For each cell: the colour of the nearest bare skin, and that of skin or background, whichever belongs there."""
    # Exactly 0 under the matte: even a trace of a marker's own colour would outweigh what is further off.
    clean = (1 - 8 * avg_pool2d(matte, STRIDE)).clamp(min=0)
    weights = clean * (torch.cat([hand, 1 - hand], dim=1) - 0.25).clamp(min=0).square()
    skin, background = spread(avg_pool2d(image, STRIDE), weights, SKIN_AND_BACKGROUND).chunk(2, dim=1)
    return skin, background.lerp(skin, hand).contiguous()
