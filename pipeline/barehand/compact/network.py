"""Our translator: one small U-Net finds what is to go, and a second paints the skin that it hid.

Images are [N, 3, H, W] in [-1, 1], with H and W multiples of 32. Widths and features are named by their stride.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, interpolate, pixel_shuffle

from barehand.config import MODES
from barehand.train.layers import Residual, conv, doubled, joined, silent
from barehand.train.mattes import STRIDE, matte_of, nearby_colours

CELL = STRIDE**2  # most layers see cells of this many pixels or more; on single pixels they would be slow
FINE = 16  # the width of the layers at stride 2, which see faint markers and draw tight edges


class FinderOutput(NamedTuple):
    logits: Tensor  # [N, 1, H, W]: that a pixel shows gear
    conviction: Tensor  # [N]: added to the strongest logits, it says whether the hand wears anything at all
    structure: Tensor  # [N, 4, H / 4, W / 4]: the bare hand's normal, then the logit of its mask
    y4: Tensor
    y8: Tensor
    y16: Tensor


class Recovery(NamedTuple):
    image: Tensor
    matte: Tensor
    fill: Tensor
    matte_logits: Tensor
    conviction: Tensor
    structure: Tensor
    flaw_logits: Tensor  # [N, 1, H / 4, W / 4]: that a cell of the result is visibly wrong


class FindAndPaint(nn.Module):
    def __init__(self, width: int, size: int = 256, margin: float = 1.5, deep_stem: bool = False) -> None:
        """`size` and `margin` are those of its training crops: it knows hands at that scale."""
        super().__init__()
        self.config: dict[str, Any] = {"width": width, "size": size, "margin": margin, "deep_stem": deep_stem}
        self.finder = Finder(2 * width, 4 * width, 6 * width, 8 * width)
        self.painter = Painter(2 * width, 4 * width, 6 * width, deep_stem)

    def forward(self, image: Tensor, mode: Tensor, forced: Tensor | None = None) -> Recovery:
        """`mode` [N] indexes MODES. `forced` [N, 1, H, W] is replaced whatever the finder says."""
        found = self.finder(image, mode)
        matte = matte_of(found.logits) if forced is None else matte_of(found.logits).maximum(forced)
        fill, flaws = self.painter(image, matte.detach(), found.structure[:, 3:].detach().sigmoid(), *found[3:])
        return Recovery(image.lerp(fill, matte), matte, fill, found.logits, found.conviction, found.structure, flaws)


class Finder(nn.Module):
    def __init__(self, w4: int, w8: int, w16: int, w32: int) -> None:
        super().__init__()
        # Saved weights are named by these places.
        self.stem = nn.ModuleDict({"1": conv(3 * CELL, w4, kernel=1), "2": Residual(w4)})
        self.fine_stem = nn.ModuleDict({"1": conv(12, FINE)})
        self.fine_down = silent(nn.Conv2d(FINE, w4, 2, stride=2))
        self.mode = nn.Embedding(len(MODES), w8)
        self.down8 = nn.Sequential(conv(w4, w8, stride=2), Residual(w8))
        self.down16 = nn.Sequential(conv(w8, w16, stride=2), Residual(w16))
        self.down32 = nn.Sequential(conv(w16, w32, stride=2), Residual(w32))
        self.context, self.peak_context = nn.Conv2d(w32, w32, 1), silent(nn.Conv2d(w32, w32, 1))
        self.up32 = nn.Sequential(Residual(w32), conv(w32, w16, kernel=1))
        self.up16 = nn.Sequential(Residual(w16), conv(w16, w8, kernel=1))
        self.up8 = nn.Sequential(conv(w8, w8), conv(w8, w4, kernel=1))
        self.up4 = Residual(w4)
        self.to_structure = nn.Conv2d(w4, 4, 1)
        self.to_matte = silent(nn.Conv2d(w4, CELL, 1))
        self.fine_up = conv(w4, FINE, kernel=1)
        self.fine_to_matte = nn.Sequential(conv(FINE, FINE), silent(nn.Conv2d(FINE, 4, 1)))
        self.kinds = nn.Conv2d(w4, FINE, 1)
        self.to_conviction = nn.Sequential(conv(w32 + FINE, 64, kernel=1), silent(nn.Conv2d(64, 1, 1)))
        nn.init.normal_(self.mode.weight, std=0.2)

    def forward(self, image: Tensor, mode: Tensor) -> FinderOutput:
        x2 = on_cells(self.fine_stem["1"], _contrast(image), 2)
        x4 = self.stem["2"](on_cells(self.stem["1"], image, STRIDE) + self.fine_down(x2))
        x8 = self.down8(x4)
        x8 = x8 + self.mode(mode)[..., None, None].to(x8.dtype)
        x16 = self.down16(x8)
        x32 = self.down32(x16)
        # Skin tone and light are global. So is the set of markers, which tells a faint one from a mole.
        mean, peak = x32.mean(dim=(2, 3), keepdim=True), x32.amax(dim=(2, 3), keepdim=True)
        x32 = x32 + (self.context(mean) + self.peak_context(peak))
        y16 = merged(self.up32(x32), x16)
        y8 = merged(self.up16(y16), x8)
        y4 = self.up4(merged(self.up8(y8), x4))
        cells = pixel_shuffle(self.to_matte(y4), 2) + self.fine_to_matte(merged(self.fine_up(y4), x2))
        logits = 2 * pixel_shuffle(cells, 2).float() - 3  # begin by replacing nothing

        # A lone brown spot is a mole, a lone band is a ring, and ten faint spots are markers: so count each kind.
        marks = avg_pool2d(logits.detach().sigmoid(), STRIDE) * self.kinds(y4).sigmoid()
        counts = (0.5 + marks.sum(dim=(2, 3), keepdim=True)).log()
        conviction = 2 * self.to_conviction(torch.cat([peak, counts.to(peak.dtype)], dim=1)).float().flatten()
        return FinderOutput(logits, conviction, self.to_structure(y4).float(), y4, y8, y16)


class Painter(nn.Module):
    def __init__(self, w4: int, w8: int, w16: int, deep_stem: bool) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv(4 * CELL + 3 + w4, w4, kernel=1), *[Residual(w4)] * deep_stem)
        self.down8, self.down16 = conv(w4, w8, stride=2), conv(w8, w16, stride=2)
        self.found8, self.found16 = conv(w8, w8, kernel=1), conv(w16, w16, kernel=1)
        self.body8 = Residual(w8)
        self.up16 = nn.Sequential(Residual(w16), conv(w16, w8, kernel=1))
        self.up8 = nn.Sequential(Residual(w8), conv(w8, w4, kernel=1))
        self.up4 = Residual(w4)
        self.to_correction = silent(nn.Conv2d(w4, 3 * CELL, 3, padding=1))
        self.fine_stem, self.fine_up = conv(28, FINE, kernel=1), conv(w4, FINE, kernel=1)
        self.fine_to_correction = nn.Sequential(conv(FINE, FINE), silent(nn.Conv2d(FINE, 12, 3, padding=1)))
        self.to_flaws = nn.Sequential(conv(2 * w4, 32, kernel=1), silent(nn.Conv2d(32, 1, 3, padding=1)))

    def forward(
        self, image: Tensor, matte: Tensor, hand: Tensor, found4: Tensor, found8: Tensor, found16: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The fill, and its flaws' logits. A small network is slow to learn exact colours, so it corrects a guess."""
        skin, blur = nearby_colours(image, matte, hand)
        smooth = interpolate(blur, scale_factor=STRIDE, mode="bilinear")
        guess = image + matte * (smooth - image)
        x4 = self.stem[1:](on_cells(self.stem[0], torch.cat([guess, matte], dim=1), STRIDE, skin, found4))
        x8 = self.body8(self.down8(x4) + self.found8(found8))
        x16 = self.down16(x8) + self.found16(found16)
        y4 = self.up4(merged(self.up8(merged(self.up16(x16), x8)), x4))
        rough = guess.add(pixel_shuffle(self.to_correction(y4), STRIDE), alpha=0.25)

        # The last layers also see what the matte covers, since skin shows through a blurred marker or a shadow.
        seen = image - smooth
        detail = torch.cat([4 * (seen + matte * (rough - image)), 2 * seen, matte], dim=1).detach()
        x2 = merged(self.fine_up(y4), on_cells(self.fine_stem, detail, 2))
        fill = rough.add(pixel_shuffle(self.fine_to_correction(x2), 2), alpha=0.1)
        return fill, self.to_flaws(joined(y4.detach(), found4.detach())).float() - 6


def on_cells(block: Any, pixels: Tensor, side: int, *features: Tensor) -> Tensor:
    """A `conv` on `pixel_unshuffle(pixels, side)` and the `features`. Shuffling its weights instead is quicker."""
    layer = block[0]
    width, _, kernel, _ = map(int, layer.weight.shape)
    start = int(pixels.shape[1]) * side**2
    weights = layer.weight[:, :start].reshape(width, -1, side, side, kernel, kernel).permute(0, 1, 4, 2, 5, 3)
    weights = weights.reshape(width, -1, kernel * side, kernel * side)
    cells = conv2d(joined(pixels), weights, layer.bias, stride=side, padding=side * layer.padding[0])
    for feature in features:
        cells = cells + conv2d(feature, layer.weight[:, start : (start := start + int(feature.shape[1]))])
    return block[1:](cells)


def merged(coarse: Tensor, fine: Tensor) -> Tensor:
    if not torch.onnx.is_in_onnx_export():
        return doubled(coarse).add_(fine)
    # ONNX Runtime resizes int8 a number at a time, but gathers whole cells.
    rows, columns = (torch.arange(side) // 2 for side in fine.shape[2:])
    return coarse.permute(0, 2, 3, 1)[:, :, columns][:, rows].permute(0, 3, 1, 2) + fine


def _contrast(image: Tensor) -> Tensor:
    """Each pixel against its surroundings. A faint marker then looks the same in dim light as in bright."""
    around = interpolate(avg_pool2d(image, 8), scale_factor=8, mode="bilinear")
    return (4 * (image - around) / (around + 1.15)).clamp(-2, 2).contiguous(memory_format=torch.channels_last)
