"""Our translator: one small U-Net pass from a photo to a matte and its fill."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from barehand.config import MODES
from barehand.nets.blocks import Residual, conv, doubled

STRUCTURE_STRIDE = 4
# The matte is exactly 0 below this confidence, so that pixels with nothing to remove keep their values.
MATTE_RAMP = (0.15, 0.6)


class Recovery(NamedTuple):
    image: Tensor
    matte: Tensor
    fill: Tensor
    matte_logits: Tensor
    structure: Tensor  # [N, 4, H / 4, W / 4]: the bare hand's normal, then the logit of its mask


class CompactTranslator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.config = {"width": width}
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
        head = nn.Conv2d(w2, 4 * 4, 3, padding=1)
        self.to_pixels = nn.Sequential(head, nn.PixelShuffle(2))
        nn.init.normal_(self.mode.weight, std=0.2)
        nn.init.zeros_(head.weight)

    def forward(self, image: Tensor, mode: Tensor) -> Recovery:
        """`mode` [N] indexes MODES. H and W are multiples of 32."""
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
        fill, logits = self.to_pixels(y2).float().split([3, 1], dim=1)

        logits = 2 * logits - 3  # begin by replacing nothing
        low, high = MATTE_RAMP
        matte = ((logits.sigmoid() - low) / (high - low)).clamp(0, 1)
        return Recovery(image.lerp(fill, matte), matte, fill, logits, structure.float())
