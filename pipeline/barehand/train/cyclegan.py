"""CycleGAN (Zhu et al., 2017): unpaired translation there and back."""

from collections.abc import Iterator

from torch import Tensor, nn
from torch.nn.functional import l1_loss

from barehand.nets.discriminator import PatchDiscriminator
from barehand.nets.unet import UNet
from barehand.train.frozen import Frozen
from barehand.train.objective import Batch, Losses
from barehand.train.paradigm import Paradigm, fooling, judging, shared_pixels

# A tenth of the published weights, under which a generator that starts as the identity never leaves it.
CYCLE_WEIGHT, IDENTITY_WEIGHT = 1, 0.5


class CycleObjective(Paradigm):
    def __init__(self, generator: nn.Module, width: int, judge_width: int, sketch: Frozen | None = None) -> None:
        super().__init__(generator, sketch)
        self.inverse = UNet(width)
        self.judges = nn.ModuleList(PatchDiscriminator(3, judge_width) for _ in ("bare", "marked"))

    def players(self) -> dict[str, nn.Module]:
        return {"translator": self.model, "inverse": self.inverse, "discriminators": self.judges}

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        """Each generator's turn holds every term that depends on it."""
        marked, bare, shared = batch["unpaired_image"], batch["bare"], shared_pixels(batch)
        judge_bare, judge_marked = self.judges

        fake_bare, fake_marked = self.restored(marked), self._marked(bare)
        yield {
            "fool_bare": fooling(judge_bare, fake_bare * shared),
            "cycle": CYCLE_WEIGHT * self._cycles(marked, bare, fake_bare, fake_marked.detach()),
            "identity": IDENTITY_WEIGHT * l1_loss(self.restored(bare), bare),
        }
        yield {
            "fool_marked": fooling(judge_marked, fake_marked * shared),
            "inverse_cycle": CYCLE_WEIGHT * self._cycles(marked, bare, fake_bare.detach(), fake_marked),
            "inverse_identity": IDENTITY_WEIGHT * l1_loss(self._marked(marked), marked),
        }
        yield {
            "judge_bare": judging(judge_bare, fake_bare * shared, bare * shared),
            "judge_marked": judging(judge_marked, fake_marked * shared, marked * shared),
        }

    def _marked(self, images: Tensor) -> Tensor:
        return self.inverse(images)[-1]

    def _cycles(self, marked: Tensor, bare: Tensor, fake_bare: Tensor, fake_marked: Tensor) -> Tensor:
        return l1_loss(self._marked(fake_bare), marked) + l1_loss(self.restored(fake_marked, bare), bare)
