"""The seeded, resumable loop that every stage of training runs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import DeepaccError
from ..support.files import atomic_path
from ..support.progress import Progress
from .optimiser import Optimiser

CHECKPOINT_FORMAT = 1
CHECKPOINT_EVERY = 100
WARM_UP = 60


@dataclass(frozen=True)
class Schedule:
    name: str
    steps: int
    rate: float
    seed: int
    batch: int = 8
    decay: float = 0.1

    def rate_at(self, step: int) -> float:
        return self.rate * min((step + 1) / WARM_UP, 1, 0.03 + 1.5 * (1 - step / self.steps))


def optimise(
    modules: Sequence[nn.Module],
    loss_of_draw: Callable[[np.random.Generator], Tensor],
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
    inspect: Callable[[int], None] | None = None,
) -> None:
    """Train `modules`, and leave them at the running average of their last weights.

    A run that was stopped goes on from `checkpoint` and ends with the same weights.
    `inspect` is called with the step at each checkpoint, while the modules hold that average.
    """
    trained = nn.ModuleList(modules)
    average, optimiser = copy.deepcopy(trained), Optimiser(modules, schedule.decay)
    first, recent = 0, 0.0
    if checkpoint.exists():
        device = next(trained.parameters()).device
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        if (state["format"], state["schedule"]) != (CHECKPOINT_FORMAT, asdict(schedule)):
            raise DeepaccError(f"{checkpoint} is from a run with other settings: move it away")
        trained.load_state_dict(state["weights"])
        average.load_state_dict(state["average"])
        optimiser.load_state_dict(state["optimiser"])
        first, recent = state["step"], state["loss"]

    for step in range(first, schedule.steps):
        trained.train()
        random = np.random.default_rng([schedule.seed, step, *schedule.name.encode()])
        torch.manual_seed(int(random.integers(2**62)))
        total = 0.0
        for _ in range(schedule.batch):
            loss = loss_of_draw(random) / schedule.batch
            loss.backward()
            total += loss.item()
        optimiser.step(schedule.rate_at(step))
        with torch.no_grad():
            for mean, weight in zip(average.parameters(), trained.parameters(), strict=True):
                mean.lerp_(weight, 1 / (1 + step / 20))
        recent += (total - recent) / min(step + 1, 100)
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
