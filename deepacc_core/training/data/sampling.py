"""Which model is trained on next."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import DeepaccError
from .targets import Target


class Replicate(NamedTuple):
    """A `chain` of a target's native that is the same protein as an example's chain `of_chain`."""

    of_chain: int
    target: Target
    chain: int


class Example(NamedTuple):
    """A model of a target; or, where `model` is its native, the experimental structure itself.

    That may stand as the template of a `homologue`, and be judged by its `replicates`. Unless it is
    to stay `intact`, it may be given a builder's mistakes.
    """

    target: Target
    model: Path
    homologue: Target | None = None
    replicates: tuple[Replicate, ...] = ()
    intact: bool = False


class ExamplePool:
    """Examples to draw from. A cluster of homologues counts little more than one protein."""

    def __init__(self, targets: Sequence[Target], natives: bool = False) -> None:
        self.examples = [
            Example(target, path)
            for target in targets
            for path in (filter(None, [target.native]) if natives else target.models)
        ]
        in_target = Counter(example.target.name for example in self.examples)
        in_cluster = Counter(target.cluster for target in targets if target.name in in_target)
        owners = [example.target for example in self.examples]
        weights = np.array(
            [in_target[t.name] ** -0.6 * in_cluster[t.cluster] ** -0.75 for t in owners]
        )
        if natives:  # coarse entries are few, and are where mistakes are made
            weights *= np.clip([(t.resolution / 2) ** 2 for t in owners], 1, 2.5)
        self.cumulative = np.cumsum(weights) / max(weights.sum(), 1e-9)

    def __len__(self) -> int:
        return len(self.examples)

    def draw(self, random: np.random.Generator) -> Example:
        index = int(np.searchsorted(self.cumulative, random.random()))
        return self.examples[min(index, len(self) - 1)]


class EntryPool(ExamplePool):
    """Experimental structures, each with the `replicates` that it has."""

    def __init__(
        self,
        targets: Sequence[Target],
        replicates: Mapping[Target, Sequence[Replicate]],
        intact: bool = False,
    ) -> None:
        super().__init__(targets, natives=True)
        self.examples = [
            each._replace(replicates=tuple(replicates.get(each.target, ())), intact=intact)
            for each in self.examples
        ]


class TemplatePool(ExamplePool):
    """The experimental structures that share their cluster, each drawn with another of it."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self.clusters: dict[str, list[Target]] = defaultdict(list)
        for target in targets:
            self.clusters[target.cluster] += [target] * bool(target.native)
        related = [t for cluster in self.clusters.values() if len(cluster) > 1 for t in cluster]
        super().__init__(related, natives=True)

    def draw(self, random: np.random.Generator) -> Example:
        example = super().draw(random)
        others = [t for t in self.clusters[example.target.cluster] if t is not example.target]
        return example._replace(homologue=others[random.integers(len(others))])


class Mixture:
    """Draws from the `others` at their shares, unless they are empty, and else from `main`."""

    def __init__(self, main: ExamplePool, others: Sequence[tuple[ExamplePool, float]] = ()) -> None:
        if not len(main):
            raise DeepaccError("no models to train on: expected <target>/models/*.pdb")
        self.pools = [*(pool for pool, _ in others), main]
        self.limits = np.cumsum([share * bool(len(pool)) for pool, share in others])
        if self.limits.max(initial=0) > 1 + 1e-6:
            raise DeepaccError(f"the shares add up to {self.limits[-1]:.2f}, which is over 1")

    def draw(self, count: int, random: np.random.Generator) -> list[Example]:
        """Evenly spaced draws, so that every batch has nearly the stated shares."""
        places = (np.arange(count) + random.random()) / count
        return [self.pools[k].draw(random) for k in np.searchsorted(self.limits, places, "right")]
