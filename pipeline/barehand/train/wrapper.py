"""The paper's translator under DAD, and its variants in Table 2."""

from torch import Tensor, nn

from barehand import config
from barehand.nets.unet import UNet
from barehand.nets.wrapper import WrappingTranslator
from barehand.pretrained import pretrained
from barehand.train.cyclegan import CycleObjective
from barehand.train.dad import DadObjective, Translation
from barehand.train.frozen import Frozen
from barehand.train.objective import Batch, Objective
from barehand.train.pix2pix import Pix2pixObjective


def paper_objective(sketch: Frozen, settings: config.Translator) -> Objective:
    judge_width = settings.dad.discriminator_width
    if settings.paradigm == "cycle":
        return CycleObjective(_generator(settings), settings.width, judge_width, sketch)
    if settings.paradigm == "paired":
        return Pix2pixObjective(_generator(settings), judge_width, sketch)
    return WrapperObjective(sketch, settings)


class WrapperObjective(DadObjective):
    def __init__(self, sketch: Frozen, settings: config.Translator) -> None:
        super().__init__(_generator(settings), settings.dad)
        self.sketch = sketch

    def translate(self, images: Tensor, modes: Tensor, batch: Batch) -> Translation:
        structure, hand = self.sketch(images).split([3, 1], dim=1)
        return Translation(self.model(images, structure), hand, {})

    def preview(self, batch: Batch) -> list[Tensor]:
        structure, hand = self.sketch(batch["image"]).split([3, 1], dim=1)
        return [batch["image"], hand, structure, self.model(batch["image"], structure)[-1], batch["bare"]]


def _generator(settings: config.Translator) -> nn.Module:
    if settings.network == "unet":
        return UNet(2 * settings.width, settings.structured)  # its finest level is the wrappers' second
    translator = WrappingTranslator(settings.backbone_width, settings.width, settings.structured)
    if settings.backbone_weights:
        translator.backbone.features.load_state_dict(pretrained(settings.backbone_weights).features.state_dict())
    return translator
