"""§3.2: the translator that wraps appearance onto structure, and its objective under DAD."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, repeat
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, interpolate, leaky_relu, pixel_shuffle

from barehand import config
from barehand.paper.frozen import Frozen
from barehand.paper.unet import UNet
from barehand.train.dad import DadObjective, Translation, both
from barehand.train.device import imagenet_normalised
from barehand.train.layers import SLOPE, conv, doubled, joined, silent
from barehand.train.mattes import STRIDE, Marks, matte_of, nearby_colours
from barehand.train.objective import Batch, Losses
from barehand.train.pairs import window_side
from barehand.train.weights import pretrained

# VGG-16's five stages: channels as a multiple of the first's, which has 64, and convolutions.
VGG_STAGES = [(1, 2), (2, 2), (4, 3), (8, 3), (8, 3)]
TAPPED_CONVOLUTIONS = (1, 3, 5, 10, 13)
CELL = 2  # a filtered translator's finest features stand for this many pixels a side, at a quarter of the cost
WHOLE_EVERY = 7  # steps


class Vgg16(nn.Module):
    """Laid out as timm's `features`, so that at width 64 it takes their weights."""

    def __init__(self, width: int, stride: int = 1) -> None:
        """`stride` is the first convolution's."""
        super().__init__()
        layers: list[nn.Module] = []
        inputs = 3
        for factor, count in VGG_STAGES:
            for _ in range(count):
                convolution = nn.Conv2d(inputs, inputs := factor * width, 3, 1 if layers else stride, padding=1)
                nn.init.kaiming_normal_(convolution.weight)
                layers += [convolution, nn.ReLU(inplace=True)]
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers[:-1])
        activations = [index for index, layer in enumerate(layers) if isinstance(layer, nn.ReLU)]
        self.taps = [activations[number - 1] for number in TAPPED_CONVOLUTIONS]

    def forward(self, image: Tensor) -> list[Tensor]:
        """One feature map for each stage, from fine to coarse."""
        features, tapped = imagenet_normalised(image), []
        for index, layer in enumerate(self.features):
            features = layer(features)
            if index in self.taps:
                tapped.append(features)
        return tapped


class ModulatedConv(nn.Module):
    """StyleGAN2's layer. Scaling the activations, not the weights, keeps it one ordinary convolution."""

    def __init__(self, inputs: int, outputs: int, style_width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3) / (9 * inputs) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs, 1, 1))
        self.affine = nn.Linear(style_width, inputs)

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        scales = 1 + self.affine(style)  # [N, inputs]
        demodulation = (scales.square() @ self.weight.square().sum(dim=(2, 3)).T + 1e-8).rsqrt()  # [N, outputs]
        output = conv2d(features * scales[..., None, None].to(features.dtype), self.weight, padding=1)
        output = torch.addcmul(self.bias.to(output.dtype), output, demodulation[..., None, None].to(output.dtype))
        return leaky_relu(output, SLOPE)


class Wrapper(nn.Module):
    """One level. The appearance gives the style, and 1 x 1 convolutions choose which of its details pass."""

    def __init__(self, inputs: int, width: int, feature_width: int, colours: int = 3) -> None:
        super().__init__()
        self.below = nn.Conv2d(inputs, width, 1)
        self.structure = nn.Conv2d(feature_width, width, 1)
        self.appearance = nn.Conv2d(feature_width, width, 1)
        self.keep = nn.Conv2d(width, width, 1)
        self.first = ModulatedConv(width, width, feature_width)
        self.second = ModulatedConv(width, width, feature_width)
        self.to_rgb = nn.Conv2d(width, colours, 1)

    def forward(
        self, below: Tensor, structure: Tensor, appearance: Tensor, guess: Tensor | int
    ) -> tuple[Tensor, Tensor]:
        style = nn.functional.rms_norm(appearance.amax(dim=(2, 3)).float(), appearance.shape[1:2])
        details = self.appearance(appearance)
        features = interpolate(self.below(below), structure.shape[2:]) + self.structure(structure) + guess
        features = self.first(features + details, style)
        details = details * self.keep(features).sigmoid()
        features = self.second(features + details, style) + details
        return features, self.to_rgb(features).float()


class Filter(nn.Module):
    """Which pixels' appearance to discard, as logits. It reads the backbone's features from coarse to fine."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.structure = nn.ModuleList(nn.Conv2d(width, width, 1) for width in widths[:-1])
        self.steps = nn.ModuleList(
            nn.Sequential(conv(coarse, coarse), conv(coarse, fine, kernel=1)) for coarse, fine in pairwise(widths)
        )
        self.context = nn.Conv2d(widths[0], widths[0], 1)
        self.head = nn.Sequential(conv(widths[-1], widths[-1]), silent(nn.Conv2d(widths[-1], CELL**2, 1)))

    def forward(self, structures: list[Tensor], appearances: list[Tensor]) -> Tensor:
        features = appearances[0] + self.context(appearances[0].amax(dim=(2, 3), keepdim=True))
        for step, read, structure, finer in zip(self.steps, self.structure, structures, appearances[1:], strict=False):
            features = doubled(step(features + read(structure))) + finer
        return 2 * pixel_shuffle(self.head(features), CELL).float() - 1


class Wrapped(NamedTuple):
    image: Tensor
    logits: Tensor
    matte: Tensor
    fill: Tensor


class WrappingTranslator(nn.Module):
    """As in the paper, it draws every pixel, and so must first learn to copy.

    If it is `filtered`, it keeps the pixels that its filter passes. Their colours are spread along the structure
    into the others, and the wrappers correct that guess.
    """

    def __init__(self, backbone_width: int, width: int, structured: bool = True, filtered: bool = False) -> None:
        super().__init__()
        self.config = {"backbone_width": backbone_width, "width": width, "structured": structured, "filtered": filtered}
        cell = CELL if filtered else 1
        self.backbone = Vgg16(backbone_width, cell)
        factors = [factor for factor, _ in reversed(VGG_STAGES)]
        inputs = [factors[0] * backbone_width, *(factor * width for factor in factors)]
        self.wrappers = nn.ModuleList(
            Wrapper(below, factor * width, factor * backbone_width, 3 * cell**2)
            for below, factor in zip(inputs, factors, strict=False)
        )
        if filtered:
            self.filter = Filter([factor * backbone_width for factor in factors])
            self.guesses = nn.ModuleList(conv(4, factor * width) for factor in factors)
            for wrapper in self.wrappers:
                silent(cast(Wrapper, wrapper).to_rgb)

    def forward(self, image: Tensor, structure: Tensor) -> list[Tensor]:
        """Y at each size from H / 16 to H; or, filtered, at H alone."""
        if self.config["filtered"]:
            return [self.filtered(image, structure).image]
        return self._wrapped(*self._features(image, structure), repeat(0))

    def filtered(self, image: Tensor, structure: Tensor, forced: Tensor | None = None) -> Wrapped:
        """`forced` [N, 1, H, W] is replaced whatever the filter says."""
        structures, appearances = self._features(image, structure)
        logits = self.filter(structures, appearances)
        matte = matte_of(logits) if forced is None else matte_of(logits).maximum(forced)
        hole, hand = matte.detach(), avg_pool2d(structure.amax(dim=1, keepdim=True) + 1, STRIDE).clamp(0, 1)
        _, nearby = nearby_colours(image, hole, hand if self.config["structured"] else torch.ones_like(hand))
        guess = image.lerp(interpolate(nearby, scale_factor=STRIDE, mode="bilinear"), hole)
        seen = [joined(guess, hole)]
        for _ in self.guesses:
            seen.insert(0, avg_pool2d(seen[0], 2))
        guesses = (read(level) for read, level in zip(self.guesses, seen, strict=False))
        fill = guess.add(pixel_shuffle(self._wrapped(structures, appearances, guesses)[-1], CELL), alpha=0.25)
        return Wrapped(image.lerp(fill, matte), logits, matte, fill)

    def _features(self, image: Tensor, structure: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The structure's and the image's, from coarse to fine."""
        levels = self.backbone(torch.cat([structure if self.config["structured"] else image, image]))[::-1]
        return [level[: len(image)] for level in levels], [level[len(image) :] for level in levels]

    def _wrapped(
        self, structures: list[Tensor], appearances: list[Tensor], guesses: Iterable[Tensor | int]
    ) -> list[Tensor]:
        features = structures[0]
        levels: list[Tensor] = []
        for wrapper, *inputs in zip(self.wrappers, structures, appearances, guesses, strict=False):
            features, rgb = wrapper(features, *inputs)
            levels.append(rgb + interpolate(levels[-1], scale_factor=2, mode="bilinear") if levels else rgb)
        return levels


class WrapperObjective(DadObjective):
    def __init__(self, sketch: Frozen, settings: config.Translator) -> None:
        super().__init__(generator(settings), settings.dad)
        self.sketch = sketch
        self.settings = settings

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        """The sketcher needs whole crops, but most steps then use only their middle, where the hand is."""
        batch = batch | {"sketch": self.sketch(both(batch, "image"))}
        size = batch["image"].shape[-1]
        rim = (size - window_side(size, self.settings.window)) // 2 * bool(step % WHOLE_EVERY)
        middle = ..., slice(rim, size - rim), slice(rim, size - rim)
        return super().losses({key: each[middle] if each.ndim == 4 else each for key, each in batch.items()}, step)

    def translate(self, images: Tensor, modes: Tensor, batch: Batch) -> Translation:
        structure, hand = batch["sketch"].split([3, 1], dim=1)
        if not (isinstance(self.model, WrappingTranslator) and self.settings.matte):
            return Translation(self.model(images, structure), hand, {})
        marks = Marks.of(batch)
        image, *parts = self.model.filtered(images, structure, marks.forced(batch))
        logits, matte, fill = (part[: len(marks.target)] for part in parts)
        return Translation([image], hand, marks.losses(batch, logits, matte, fill, self.settings.matte))

    def preview(self, batch: Batch) -> list[Tensor]:
        structure, hand = self.sketch(batch["image"]).split([3, 1], dim=1)
        return [batch["image"], hand, structure, self.model(batch["image"], structure)[-1], batch["bare"]]


def generator(settings: config.Translator) -> nn.Module:
    if settings.network == "unet":
        return UNet(2 * settings.width, settings.structured)  # its finest level is the wrappers' second
    translator = WrappingTranslator(settings.backbone_width, settings.width, settings.structured, settings.matte > 0)
    if settings.backbone_weights:
        translator.backbone.features.load_state_dict(pretrained(settings.backbone_weights).features.state_dict())
    return translator
