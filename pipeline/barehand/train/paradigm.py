"""What the paradigms that DAD is compared with (Fig 5) have in common."""

from torch import Tensor, nn

from barehand.train.frozen import Frozen
from barehand.train.objective import Batch, Objective
from barehand.train.tokenizer import least_squares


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
