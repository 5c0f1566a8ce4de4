"""What the training loop needs to know about a module."""

from collections.abc import Iterator

from torch import Tensor, nn

Batch = dict[str, Tensor]
Losses = dict[str, Tensor]


class Objective(nn.Module):
    model: nn.Module  # the network that is averaged and kept
    adam_betas = (0.9, 0.99)

    def players(self) -> dict[str, nn.Module]:
        """The networks that learn, each with its own optimiser, in the order of their turns."""
        return {"model": self.model}

    def losses(self, batch: Batch, step: int) -> Iterator[Losses]:
        """Yield each player's weighted terms. The loop updates that player before it asks for the next."""
        raise NotImplementedError

    def finish(self) -> None:
        """Make the trained model ready to be saved."""

    def preview(self, batch: Batch) -> list[Tensor]:
        """The rows of a sample grid: batches of images or masks."""
        raise NotImplementedError


def masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    """The mean of `values` where `weights`, which broadcast to them, are 1. It is 0 if they are all 0."""
    weights = weights.expand_as(values)
    return (values * weights).sum() / weights.sum().clamp(min=1)
