"""The paper's translator under DAD."""

from torch import Tensor

from barehand import config
from barehand.nets.wrapper import WrappingTranslator
from barehand.pretrained import pretrained
from barehand.train.dad import DadObjective, Translation
from barehand.train.frozen import Frozen
from barehand.train.objective import Batch


class WrapperObjective(DadObjective):
    def __init__(self, sketch: Frozen, settings: config.Translator) -> None:
        translator = WrappingTranslator(settings.backbone_width, settings.width)
        if settings.backbone_weights:
            translator.backbone.features.load_state_dict(pretrained(settings.backbone_weights).features.state_dict())
        super().__init__(translator, settings.dad)
        self.sketch = sketch

    def translate(self, images: Tensor, modes: Tensor, batch: Batch) -> Translation:
        structure, hand = self.sketch(images).split([3, 1], dim=1)
        return Translation(self.model(images, structure), hand, {})

    def preview(self, batch: Batch) -> list[Tensor]:
        structure, hand = self.sketch(batch["image"]).split([3, 1], dim=1)
        return [batch["image"], hand, structure, self.model(batch["image"], structure)[-1], batch["bare"]]
