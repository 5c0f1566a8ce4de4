"""The rival methods' objectives: CycleGAN and three of its successors, pix2pix and CUT."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, l1_loss, normalize

from barehand import config
from barehand.paper.frozen import Frozen
from barehand.paper.saliency import SaliencyNet, saliency_loss
from barehand.paper.tokenizer import least_squares
from barehand.paper.translator import WrapperObjective, generator
from barehand.paper.unet import UNet
from barehand.train.dad import both
from barehand.train.device import imagenet_normalised
from barehand.train.layers import PatchDiscriminator, conv
from barehand.train.objective import Batch, Losses, Objective, masked_mean
from barehand.train.weights import pretrained

# A tenth of the published weights, under which a generator that starts as the identity never leaves it.
CYCLE_WEIGHT, IDENTITY_WEIGHT = 1, 0.5
# Of a squared error, as §3.2 has it. Under an absolute one, a generator that starts as the identity stays so.
PAIRED_WEIGHT = 100
SILHOUETTE_WIDTH, SILHOUETTE_WEIGHT = 8, 1
ATTENTION_SHARE, ATTENDED = 0.3, 0.1  # UAG's own: the share of training in which attention learns, and its threshold
PERCEPTUAL_BACKBONE = "resnet18.a1_in1k"
PATCHES = 256
PROJECTION_WIDTH = 256
TEMPERATURE = 0.07


class Paradigm(Objective):
    """Trains a generator of images and their structure, on DAD's batches. Without a sketch it gets no structure."""

    adam_betas = (0.5, 0.99)

    def __init__(self, generator: nn.Module, sketch: Frozen | None = None) -> None:
        super().__init__()
        self.model = generator
        self.sketch = sketch

    def restored(self, images: Tensor, same_hands: Tensor | None = None) -> Tensor:
        """G(X). A generated image takes the structure of the photo that it was made from."""
        photos = images if same_hands is None else same_hands
        return self.model(images, None if self.sketch is None else self.sketch(photos)[:, :3])[-1]

    def preview(self, batch: Batch) -> list[Tensor]:
        return [batch["image"], self.restored(batch["image"]), batch["bare"]]


def shared_pixels(batch: Batch) -> Tensor:
    """Padding differs by source, so a discriminator sees only what lies inside both photos of a slot."""
    return batch["inside"] * batch["unpaired_inside"]


def fooling(judge: nn.Module, fake: Tensor) -> Tensor:
    return least_squares([judge(fake)], 1)


def judging(judge: nn.Module, fake: Tensor, real: Tensor) -> Tensor:
    return (least_squares([judge(fake.detach())], 0) + least_squares([judge(real)], 1)) / 2


class CycleObjective(Paradigm):
    """CycleGAN. Its successors change what the judges are or see, or add a term."""

    def __init__(self, generator: nn.Module, width: int, judge_width: int, sketch: Frozen | None = None) -> None:
        super().__init__(generator, sketch)
        self.inverse: nn.Module = UNet(width)
        self.judges = nn.ModuleList(PatchDiscriminator(3, judge_width) for _ in ("bare", "marked"))

    def players(self) -> dict[str, nn.Module]:
        return {"translator": self.model, "inverse": self.inverse, "discriminators": self.judges}

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        """Each generator's turn holds every term that depends on it."""
        marked, bare = batch["unpaired_image"], batch["bare"]
        of_marked, of_bare = (shared_pixels(batch) * part for part in self.judged_parts(marked, bare, step))
        judge_bare, judge_marked = self.judges

        fake_bare, fake_marked = self.restored(marked), self._marked(bare)
        yield self.consistency("silhouette", fake_bare, batch["unpaired_hand"]) | {
            "fool_bare": fooling(judge_bare, fake_bare * of_marked),
            "cycle": CYCLE_WEIGHT * self._cycles(marked, bare, fake_bare, fake_marked.detach()),
            "identity": IDENTITY_WEIGHT * l1_loss(self.restored(bare), bare),
        }
        yield self.consistency("inverse_silhouette", fake_marked, batch["hand"]) | {
            "fool_marked": fooling(judge_marked, fake_marked * of_bare),
            "inverse_cycle": CYCLE_WEIGHT * self._cycles(marked, bare, fake_bare.detach(), fake_marked),
            "inverse_identity": IDENTITY_WEIGHT * l1_loss(self._marked(marked), marked),
        }
        yield {
            "judge_bare": judging(judge_bare, fake_bare * of_marked, bare * of_bare),
            "judge_marked": judging(judge_marked, fake_marked * of_bare, marked * of_marked),
        }

    def judged_parts(self, marked: Tensor, bare: Tensor, step: int) -> tuple[Tensor | float, Tensor | float]:
        """The masks of what the judges see of these photos, and of their translations."""
        return 1, 1

    def consistency(self, name: str, translated: Tensor, hand: Tensor) -> Losses:
        """Terms on whether a translation has kept its photo's hand."""
        return {}

    def _marked(self, images: Tensor) -> Tensor:
        return self.inverse(images)[-1]

    def _cycles(self, marked: Tensor, bare: Tensor, fake_bare: Tensor, fake_marked: Tensor) -> Tensor:
        return l1_loss(self._marked(fake_bare), marked) + l1_loss(self.restored(fake_marked, bare), bare)


class GaneratedObjective(CycleObjective):
    """Mueller et al. 2018: a third network, which learns silhouettes from the photos, must find the same hand after."""

    def __init__(self, generator: UNet, width: int, judge_width: int) -> None:
        super().__init__(generator, width, judge_width)
        self.silhouettes = SaliencyNet(SILHOUETTE_WIDTH)

    def players(self) -> dict[str, nn.Module]:
        return super().players() | {"silhouettes": self.silhouettes}

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        yield from super().losses(batch, step)
        photos = torch.cat([batch["bare"], batch["unpaired_image"]])
        yield {"silhouettes": saliency_loss(self.silhouettes(photos), both(batch, "hand"), both(batch, "inside"))}

    def consistency(self, name: str, translated: Tensor, hand: Tensor) -> Losses:
        return {name: SILHOUETTE_WEIGHT * binary_cross_entropy_with_logits(self.silhouettes(translated), hand)}


class PerceptualJudge(nn.Module):
    """Scores the patches of a frozen network's features, at each of its scales."""

    def __init__(self, features: Any, width: int) -> None:
        super().__init__()
        self.features = features
        self.heads = nn.ModuleList(
            nn.Sequential(
                conv(channels, width, kernel=2, stride=2),
                conv(width, 2 * width, kernel=4, stride=2),
                nn.Conv2d(2 * width, 1, 3, padding=1),
            )
            for channels in features.feature_info.channels()
        )

    def forward(self, images: Tensor) -> Tensor:
        scales = zip(self.heads, self.features.eval()(imagenet_normalised(images)), strict=True)
        return torch.cat([head(features).float().flatten(1) for head, features in scales], dim=1)


class HGanObjective(CycleObjective):
    """Oprea et al. 2021: the judges are multi-scale and perceptual."""

    def __init__(self, generator: UNet, width: int, judge_width: int) -> None:
        super().__init__(generator, width, judge_width)
        features = pretrained(PERCEPTUAL_BACKBONE, features_only=True, out_indices=(0, 1))
        self.judges = nn.ModuleList(PerceptualJudge(features, judge_width) for _ in self.judges)


class AttentiveUNet(nn.Module):
    """A generator whose work is used only where a second, smaller one attends."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.config = {"width": width}
        self.generator, self.attender = UNet(width), UNet(width // 2)

    def attention(self, image: Tensor) -> Tensor:
        return (self.attender(image)[-1] - image).sum(dim=1, keepdim=True).sigmoid()

    def forward(self, image: Tensor, structure: None = None) -> list[Tensor]:
        return [image.lerp(self.generator(image)[-1], self.attention(image))]


class UagObjective(CycleObjective):
    """Mejjati et al. 2018: once attention has been learned, it is fixed and the judges see only what it picks."""

    model: AttentiveUNet
    inverse: AttentiveUNet

    def __init__(self, width: int, judge_width: int, steps: int) -> None:
        super().__init__(AttentiveUNet(width), width, judge_width)
        self.inverse = AttentiveUNet(width)
        self.switch = ATTENTION_SHARE * steps

    def judged_parts(self, marked: Tensor, bare: Tensor, step: int) -> tuple[Tensor | float, Tensor | float]:
        if step < self.switch:
            return 1, 1
        for network in (self.model, self.inverse):
            network.attender.requires_grad_(False)
        return self.model.attention(marked) > ATTENDED, self.inverse.attention(bare) > ATTENDED


class Pix2pixObjective(Paradigm):
    def __init__(self, generator: nn.Module, judge_width: int, sketch: Frozen | None = None) -> None:
        super().__init__(generator, sketch)
        self.judge = PatchDiscriminator(6, judge_width)

    def players(self) -> dict[str, nn.Module]:
        return {"translator": self.model, "discriminator": self.judge}

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        marked, bare, inside = batch["image"], batch["bare"], batch["inside"]
        restored = self.restored(marked)
        fake, real = (torch.cat([marked, result], dim=1) * inside for result in (restored, bare))
        yield {
            "paired": PAIRED_WEIGHT * masked_mean((restored - bare).square(), inside),
            "fool": fooling(self.judge, fake),
        }
        yield {"judge": judging(self.judge, fake, real)}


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


def rival_objective(name: str, width: int, judge_width: int, steps: int) -> Paradigm:
    if name == "uag":
        return UagObjective(width, judge_width, steps)
    if cyclic := {"cyclegan": CycleObjective, "ganerated": GaneratedObjective, "h-gan": HGanObjective}.get(name):
        return cyclic(UNet(width), width, judge_width)
    return {"cut": CutObjective, "syn-pix2pix": Pix2pixObjective}[name](UNet(width), judge_width)


def paper_objective(sketch: Frozen, settings: config.Translator) -> Objective:
    judge_width = settings.dad.discriminator_width
    if settings.paradigm == "cycle":
        return CycleObjective(generator(settings), settings.width, judge_width, sketch)
    if settings.paradigm == "paired":
        return Pix2pixObjective(generator(settings), judge_width, sketch)
    return WrapperObjective(sketch, settings)
