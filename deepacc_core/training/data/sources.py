"""The folders that a network learns from, and each one's share of the examples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .prepared import PreparedData
from .replicates import find_replicates
from .sampling import EntryPool, ExamplePool, Mixture, TemplatePool
from .targets import Target, for_training


@dataclass(frozen=True)
class TrainingData:
    """`others` are more models, each kind with its share of the examples."""

    models: Sequence[Target]
    natives: Sequence[Target]
    native_share: float
    others: Sequence[tuple[Sequence[Target], float]]
    homologues: Sequence[Target] = ()
    homologue_share: float = 0.0
    replicated: Sequence[Target] = ()
    replicate_share: float = 0.0

    def mixture(self, data: PreparedData) -> Mixture:
        natives, entries = for_training(self.natives or self.models), for_training(self.replicated)
        searched = [*entries, *natives, *for_training(self.models)] if entries else []
        replicates = find_replicates(data, searched)
        repeated = [target for target in entries if target in replicates]
        pools = [
            (EntryPool(natives, replicates), self.native_share),
            (EntryPool(repeated, replicates, intact=True), self.replicate_share),
            (TemplatePool(for_training(self.homologues)), self.homologue_share),
            *((ExamplePool(for_training(targets)), share) for targets, share in self.others),
        ]
        return Mixture(ExamplePool(for_training(self.models)), pools)

    def unmodelled(self) -> Mixture:
        """The natives to pre-train on: what fits too well, a network would expect of new ones."""
        modelled = {target.cluster for target in self.models}
        unseen = [t for t in for_training(self.natives) if t.cluster not in modelled]
        return Mixture(ExamplePool(unseen or for_training(self.models), natives=True))
