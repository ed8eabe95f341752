"""Fit the ranker: a network for each of K folds, then one more on their outputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...errors import DeepaccError
from ...ranking.features import BASE, INTERFACE_GROUPS, directions_of
from ...ranking.ranker import Floats, Groups, Ranker, run_networks
from .examples import PoolExample

FULL_POOL = 10  # a smaller pool says less about order, and is weighted down
USUAL_SPREAD = 0.15  # of the true scores in a pool


@dataclass(frozen=True)
class FitSettings:
    folds: int = 10
    hidden: int = 16
    steps: int = 400
    seed: int = 0
    decay: float = 0.001
    second_decay: float = 0.15
    level: float = 0.2  # the weight of a pool's mean error, against that of errors within it


DEFAULTS = FitSettings()


def group_combinations(extras: Sequence[str]) -> list[Groups]:
    """The groups of each ranker that a file can hold: those of domains, then of interfaces."""
    optional = [*extras, "pool"]
    subsets = (some for n in range(len(optional) + 1) for some in combinations(optional, n))
    return [*((*BASE, *some) for some in subsets), INTERFACE_GROUPS[:1], INTERFACE_GROUPS]


def examples_with(examples: Sequence[PoolExample], groups: Groups) -> list[PoolExample]:
    return [example for example in examples if example.groups.keys() >= set(groups)]


def assign_folds(examples: Sequence[PoolExample], folds: int, seed: int) -> NDArray[np.int64]:
    """Each example's fold. Homologues share one, and large pools are spread evenly."""
    sizes = Counter[str]()
    for example in examples:
        sizes[example.cluster] += min(len(example), FULL_POOL)
    if len(sizes) < folds:
        raise DeepaccError(f"{folds} folds need as many unrelated pools; there are {len(sizes)}")
    shuffled = np.random.default_rng(seed).permutation(sorted(sizes)).tolist()
    fold = {name: i % folds for i, name in enumerate(sorted(shuffled, key=sizes.__getitem__))}
    return np.array([fold[example.cluster] for example in examples])


def fit_ranker(
    examples: Sequence[PoolExample], groups: Groups, settings: FitSettings = DEFAULTS
) -> tuple[Ranker, list[tuple[PoolExample, Floats]]]:
    """The ranker; and each example's scores from the first-stage network that did not see it."""
    examples = examples_with(examples, groups)
    if set(groups) <= {*BASE, "energy"}:
        settings = replace(settings, hidden=0)  # in cross-validation, a hidden layer adds nothing
    folds = assign_folds(examples, settings.folds, settings.seed)
    features = {g: np.concatenate([example.groups[g] for example in examples]) for g in groups}
    values = np.ma.masked_invalid(np.hstack(list(features.values())))
    mean, scale = values.mean(0).filled(0), values.std(0).filled(0)
    # A feature that never varied in training is ignored.
    scale = np.where(scale > 1e-6, scale, np.inf)
    ranker = Ranker(groups, mean.astype(np.float32), scale.astype(np.float32), {}, {})
    inputs, loss = ranker.standardise(features), _Loss(examples, settings)

    seen = folds != np.arange(settings.folds)[:, None]
    directions = [direction for group in groups for direction in directions_of(group)]
    first = _fit(inputs, directions, 0.0, seen, loss, settings)
    ranker = replace(ranker, first=first)
    logits, stacked = ranker.first_stage(inputs)
    everything = np.ones((1, len(examples)), bool)
    directions += [1] * 2 * settings.folds
    brief = replace(settings, decay=settings.second_decay, steps=settings.steps // 4)
    second = _fit(stacked, directions, logits, everything, loss, brief)

    unseen = run_networks(ranker.first, inputs)[folds[loss.pool], np.arange(len(inputs))]
    scores = loss.scores(torch.from_numpy(unseen)).numpy()
    by_example = np.split(scores, np.cumsum([len(example) for example in examples])[:-1])
    return replace(ranker, second=second), list(zip(examples, by_example, strict=True))


class _Loss:
    """Squared error, split into each pool's mean and what is left, which decides the order."""

    def __init__(self, examples: Sequence[PoolExample], settings: FitSettings) -> None:
        self.settings = settings
        self.sizes = torch.tensor([len(example) for example in examples])
        self.pool = torch.arange(len(examples)).repeat_interleave(self.sizes)
        self.truth = torch.from_numpy(np.concatenate([example.truth for example in examples]))
        self.coverage = torch.from_numpy(np.concatenate([e.coverage for e in examples]))[:, None]
        relatives = Counter(example.cluster for example in examples)
        self.weight = torch.tensor([relatives[example.cluster] ** -0.5 for example in examples])
        self.order_weight = (self.sizes.clamp(max=FULL_POOL)[:, None] - 1) / (FULL_POOL - 1)
        # A pool of near equals must be ordered too, though its errors are small.
        self.spread = torch.from_numpy(np.array([e.truth.std(0) for e in examples])) + 0.05

    def scores(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() * self.coverage

    def _means(self, values: Tensor) -> Tensor:
        totals = values.new_zeros(len(values), len(self.sizes), 2).index_add(1, self.pool, values)
        return totals / self.sizes[:, None]

    def __call__(self, logits: Tensor, seen: Tensor) -> Tensor:
        """Summed over networks, each on the pools that it may see: (K, models, 2), (K, pools)."""
        errors = self.scores(logits) - self.truth
        level = self._means(errors)
        order = (self._means(errors**2) - level**2) / (USUAL_SPREAD * self.spread)
        losses = (
            self.order_weight * order + self.settings.level * (level / USUAL_SPREAD) ** 2
        ).mean(2)
        weights = seen * self.weight
        return ((losses * weights).sum(1) / weights.sum(1)).sum()


def _fit(
    inputs: Floats,
    directions: list[int],
    offset: Floats | float,
    seen: NDArray[np.bool_],
    loss: _Loss,
    settings: FitSettings,
) -> dict[str, Floats]:
    """A network for each row of `seen`, side by side, that adds to the logits in `offset`.

    Its output can only follow each input's direction. The training pools are few, and left free
    it learns such accidents of theirs as that chain breaks are good.
    """
    count, width, hidden, steps = len(seen), inputs.shape[1], settings.hidden, settings.steps
    random = torch.Generator().manual_seed(settings.seed)
    weights = {
        "hidden": torch.randn(count, width, hidden, generator=random) / width**0.5,
        "hidden_bias": torch.randn(count, 1, hidden, generator=random) / 2,
        "output": torch.zeros(count, hidden, 2),
        "direct": torch.zeros(count, width, 2),
        "output_bias": torch.zeros(count, 1, 2),
    }
    sign = torch.tensor(directions, dtype=torch.float32)[:, None]
    weights["hidden"] = torch.where(
        sign == 0, weights["hidden"], sign * weights["hidden"].abs() / 3
    )
    optimiser = torch.optim.Adam([w.requires_grad_() for w in weights.values()], lr=0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    x, base, mask = torch.from_numpy(inputs), torch.as_tensor(offset), torch.from_numpy(seen)
    with torch.enable_grad():
        for _ in range(steps):
            size = sum(weights[name].square().sum() for name in ("hidden", "output"))
            size = size + 10 * weights["direct"].square().sum()
            optimiser.zero_grad()
            (
                loss(base + run_networks(weights, x, torch.tanh), mask) + settings.decay * size
            ).backward()
            optimiser.step()
            schedule.step()
            for name, allowed in (("hidden", sign), ("direct", sign), ("output", 1)):
                weights[name].data *= weights[name].data * allowed >= 0
    return {name: value.detach().numpy() for name, value in weights.items()}
