"""The training loop that every module shares, and its checkpoints."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn

from barehand.config import Schedule
from barehand.errors import BarehandError
from barehand.hardware import one_core, rank
from barehand.media.drawing import contact_sheet
from barehand.progress import progress
from barehand.seeds import seed_for
from barehand.store.files import atomic
from barehand.train.batches import MakeBatch, batches
from barehand.train.device import has_bfloat16, mixed_precision, to_pictures
from barehand.train.objective import Batch, Objective
from barehand.train.ranks import average, average_gradients, share_checkpoint

Curves = dict[int, dict[str, float]]  # step -> the mean of each loss since the previous entry
CURVE_STEPS = 20
CHECKPOINT_SECONDS = 60
WARM_UP_SHARE = 0.04
MAX_BAD_STEPS = 10
MUON_DECAY = 0.03  # its steps do not shrink with the gradient, so without decay a long run's weights only grow
GRID_COLUMNS = 8
# Numbers in its pictures. Such a step gains little from more threads, and where cores are slow to wake, as on a shared
# host, takes up to four times as long with them.
SMALL_BATCH = 3 * 200_000


@dataclass
class State:
    players: nn.ModuleDict
    optimisers: dict[str, torch.optim.Optimizer]
    average: list[Tensor]  # the EMA of the model's trainable parameters
    step: int = 0
    curves: Curves = field(default_factory=dict)
    recent: dict[str, list[float]] = field(default_factory=dict)  # each loss since the curves' last entry

    def save(self, path: Path) -> None:
        optimisers = {name: optimiser.state_dict() for name, optimiser in self.optimisers.items()}
        with atomic(path) as draft:
            torch.save(vars(self) | {"players": self.players.state_dict(), "optimisers": optimisers}, draft)

    def restore(self, path: Path) -> None:
        saved = torch.load(path, map_location=self.average[0].device, weights_only=True)
        self.players.load_state_dict(saved["players"])
        for name, optimiser in self.optimisers.items():
            optimiser.load_state_dict(saved["optimisers"][name])
        self.average, self.step, self.curves = saved["average"], saved["step"], saved["curves"]
        self.recent = saved.get("recent", {})


@dataclass(frozen=True)
class Run:
    name: str
    checkpoint: Path
    seed: int
    device: torch.device
    # Called at each checkpoint with all curves so far and a grid of samples.
    log: Callable[[Curves, np.ndarray], None] = lambda curves, grid: None


def train(objective: Objective, make_batch: MakeBatch, schedule: Schedule, run: Run) -> None:
    """Leave `objective.model` holding its averaged weights. Continues from `run.checkpoint` if it exists."""
    torch.backends.cudnn.benchmark = True  # every batch has the same shape
    objective.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    players, kept = nn.ModuleDict(objective.players()), _trainable(objective.model)
    optimisers = {
        # Discriminators always take Adam: they need not learn faster than the model that they judge.
        name: _optimiser(schedule.optimiser if player is objective.model else "adam", player, objective.adam_betas)
        for name, player in players.items()
    }
    state = State(players, optimisers, [parameter.detach().clone() for parameter in kept])
    share_checkpoint(run.checkpoint, run.device)
    if run.checkpoint.exists():
        state.restore(run.checkpoint)

    steps, seed = range(state.step, schedule.steps), run.seed + rank()
    statistics = [buffer for name, buffer in players.named_buffers() if ".running_" in name]  # batch normalisation's
    bad_steps, saved_at = 0, time.monotonic()
    with progress(run.name, schedule.steps, "steps", done=state.step) as bar:
        for step, batch in zip(steps, batches(make_batch, seed, steps, run.device, schedule.echoes), strict=True):
            torch.manual_seed(seed_for(seed, "step", step))
            statistics_before = [statistic.clone() for statistic in statistics]
            with one_core() if max(map(Tensor.numel, batch.values())) < SMALL_BATCH else nullcontext():
                losses = _take_turns(objective, state, batch, learning_rate(schedule, step), run.device)
            if not losses:  # an overflow has reached them too
                for statistic, before in zip(statistics, statistics_before, strict=True):
                    statistic.copy_(before)
            bad_steps = 0 if losses else bad_steps + 1
            if bad_steps == min(MAX_BAD_STEPS, schedule.steps):
                raise BarehandError(f"{run.name} diverged: no finite loss up to step {step}; lower its learning_rate")
            _update_average(state.average, kept, min(schedule.ema, (1 + step) / (10 + step)))
            state.step += 1
            bar.update()

            for name, value in losses.items():
                state.recent.setdefault(name, []).append(value)
            at_checkpoint = state.step % schedule.checkpoint_steps == 0 or state.step == schedule.steps
            if at_checkpoint or state.step % CURVE_STEPS == 0:
                state.curves[state.step] = {name: fmean(values) for name, values in state.recent.items()}
                bar.set_postfix(state.curves[state.step], refresh=False)
                state.recent.clear()
            if at_checkpoint:
                average(statistics)
                run.log(state.curves, sample_grid(objective, batch, run.device))
            if at_checkpoint or time.monotonic() > saved_at + CHECKPOINT_SECONDS:  # a slow machine loses no more
                state.save(run.checkpoint)
                saved_at = time.monotonic()

    _update_average(kept, state.average, decay=0)
    objective.eval().finish()


def learning_rate(schedule: Schedule, step: int) -> float:
    """Constant; or, annealed, a short warm-up and then half a cosine."""
    if not schedule.anneal:
        return schedule.learning_rate
    done = (step + 0.5) / schedule.steps
    return schedule.learning_rate * min(1, done / WARM_UP_SHARE) * (1 + math.cos(math.pi * done)) / 2


def sample_grid(objective: Objective, batch: Batch, device: torch.device) -> np.ndarray:
    objective.eval()
    with torch.no_grad(), mixed_precision(device):
        rows = objective.preview({key: tensor[-GRID_COLUMNS:] for key, tensor in batch.items()})
    objective.train()
    return contact_sheet([list(to_pictures(row)) for row in rows])


def _take_turns(
    objective: Objective, state: State, batch: Batch, rate: float, device: torch.device
) -> dict[str, float]:
    """Update each player in turn. A gradient that is not finite ends the step, which then reports nothing."""
    turns = objective.losses(batch, state.step)
    reported: dict[str, float] = {}
    for name, optimiser in state.optimisers.items():
        with mixed_precision(device):
            losses = next(turns)
        parameters = _trainable(state.players[name])
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward(inputs=parameters)
        average_gradients(parameters)
        if not nn.utils.clip_grad_norm_(parameters, max_norm=1, foreach=True).isfinite():
            return {}
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        reported |= {term: value.item() for term, value in losses.items()}
    return reported


@torch.no_grad()
def _update_average(mean: list[Tensor], latest: list[Tensor], decay: float) -> None:
    torch._foreach_lerp_(mean, latest, 1 - decay)


def _optimiser(kind: str, network: nn.Module, betas: tuple[float, float]) -> torch.optim.Optimizer:
    parameters = _trainable(network)
    if kind == "adam":
        return torch.optim.Adam(parameters, betas=betas, fused=True)
    from timm.optim import muon  # slow to import

    # It has no setting for this. Emulated, bfloat16 takes a quarter of a step or more.
    dtype = torch.bfloat16 if has_bfloat16(parameters[0].device) else torch.float32
    muon.zeropower_via_newtonschulz = partial(muon.zeropower_via_newtonschulz, dtype=dtype)
    return muon.Muon(parameters, momentum=0.9, nesterov=True, ns_steps=4, betas=betas, weight_decay=MUON_DECAY)


def _trainable(network: nn.Module) -> list[Tensor]:
    return [parameter for parameter in network.parameters() if parameter.requires_grad]
