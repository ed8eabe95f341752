"""The seeded, resumable loop that every stage of training runs."""

from __future__ import annotations

import copy
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from ..errors import DeepaccError
from ..network.device import has_fast_bfloat16
from ..support.files import atomic_path
from ..support.progress import Progress
from .optimiser import Optimiser

CHECKPOINT_FORMAT = 3
CHECKPOINT_EVERY = 100
WARM_UP = 60
REUSED_BATCHES = 100  # wait on the device, so that a batch's uses lie far apart
Drawn = TypeVar("Drawn")
Ready = TypeVar("Ready")


@dataclass(frozen=True)
class TrainingSchedule:
    """A new batch is drawn every `reuse` steps; the steps between take recent ones again."""

    name: str
    steps: int
    rate: float
    seed: int
    decay: float = 0.1
    reuse: int = 1

    def rate_at(self, step: int) -> float:
        return self.rate * min((step + 1) / WARM_UP, 1, 0.03 + 1.5 * (1 - step / self.steps))

    def random(self, step: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, step, purpose, *self.name.encode()])


def _unchanged(drawn: Drawn, *_: object) -> Drawn:
    return drawn


@dataclass(frozen=True)
class Lesson(Generic[Drawn, Ready]):
    """What a stage learns from. `workers` processes `draw` batches ahead, from a seed alone.

    `prepare` makes a batch ready, once. `losses` gives its losses one by one, so that each graph
    is freed before the next is made.
    """

    draw: Callable[[np.random.Generator], Drawn]
    losses: Callable[[Ready, np.random.Generator], Iterable[Tensor]]
    prepare: Callable[[Drawn, np.random.Generator], Any] = _unchanged
    workers: int = 0
    mixed_precision: bool = True


class _Draws(Dataset[Any]):
    def __init__(self, draw: Callable[[np.random.Generator], Any], schedule: TrainingSchedule):
        self.draw, self.schedule = draw, schedule

    def __getitem__(self, step: int) -> Any:
        return self.draw(self.schedule.random(step, 0))


def _batches(
    lesson: Lesson[Any, Ready], schedule: TrainingSchedule, first: int
) -> Iterator[tuple[int, Ready]]:
    """Each step from the `first` on, with its batch, which is the same wherever a run began."""
    reuse = schedule.reuse
    recent: deque[Ready] = deque(maxlen=REUSED_BATCHES if reuse > 1 else 1)
    earliest = max(first // reuse - REUSED_BATCHES, 0) if reuse > 1 else first
    numbers = range(earliest, math.ceil(schedule.steps / reuse) * (first < schedule.steps))
    draws = _Draws(lesson.draw, schedule)
    loader = DataLoader(
        draws, None, sampler=numbers, num_workers=lesson.workers, collate_fn=_unchanged
    )
    for number, drawn in zip(numbers, loader, strict=True):
        recent.append(lesson.prepare(drawn, schedule.random(number, 2)))
        for step in range(max(number * reuse, first), min((number + 1) * reuse, schedule.steps)):
            yield (
                step,
                recent[schedule.random(step, 3).integers(len(recent)) if step % reuse else -1],
            )


def optimise(
    modules: Sequence[nn.Module],
    lesson: Lesson[Any, Any],
    schedule: TrainingSchedule,
    checkpoint: Path,
    progress: Progress,
    inspect: Callable[[int], None] | None = None,
) -> None:
    """Train `modules`, and leave them at the running average of their last weights.

    A run that was stopped goes on from `checkpoint` and ends with the same weights.
    `inspect` is called with the step at each checkpoint, while the modules hold that average.
    """
    trained = nn.ModuleList(modules)
    device = next(trained.parameters()).device
    halved = lesson.mixed_precision and has_fast_bfloat16(device)
    average, optimiser = copy.deepcopy(trained), Optimiser(modules, schedule.decay, halved)
    first, recent = 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        if (state["format"], state["schedule"]) != (CHECKPOINT_FORMAT, asdict(schedule)):
            raise DeepaccError(f"{checkpoint} is from a run with other settings: move it away")
        trained.load_state_dict(state["weights"])
        average.load_state_dict(state["average"])
        optimiser.load_state_dict(state["optimiser"])
        first, recent = state["step"], state["loss"]

    means, weights = list(average.parameters()), list(trained.parameters())
    for step, batch in _batches(lesson, schedule, first):
        trained.train()
        random = schedule.random(step, 1)
        torch.manual_seed(int(random.integers(2**62)))
        losses = []
        for loss in _autocast(lesson.losses(batch, random), device, halved):
            loss.backward()
            losses.append(loss.detach())
        optimiser.step(schedule.rate_at(step))
        with torch.no_grad():
            torch._foreach_lerp_(means, weights, 1 / (1 + step / 20))  # type: ignore[arg-type]
        recent += (torch.stack(losses).mean().item() - recent) / min(step + 1, 100)
        progress((step + 1) / schedule.steps, f"{schedule.name}: loss {recent:.3f}")

        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == schedule.steps:
            state = {
                "format": CHECKPOINT_FORMAT,
                "schedule": asdict(schedule),
                "step": step + 1,
                "loss": recent,
                "weights": copy.deepcopy(trained.state_dict()),
                "average": average.state_dict(),
                "optimiser": optimiser.state_dict(),
            }
            with atomic_path(checkpoint) as temporary:
                torch.save(state, temporary)
            if inspect is not None:
                trained.eval().load_state_dict(average.state_dict())
                inspect(step + 1)
                trained.load_state_dict(state["weights"])
    trained.eval().load_state_dict(average.state_dict())


def _autocast(losses: Iterable[Tensor], device: torch.device, enabled: bool) -> Iterator[Tensor]:
    """Each loss is computed in mixed precision; its backward pass must lie outside that."""
    waiting = iter(losses)
    while True:
        with torch.autocast(device.type, torch.bfloat16, enabled):
            loss = next(waiting, None)
        if loss is None:
            return
        yield loss
