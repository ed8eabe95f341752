"""From a scored pool to each model's predicted scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..support.progress import Progress, silent
from .extraction import ScoredPool
from .features import GROUPS
from .inputs import AssemblyInputs, assembly_inputs, domain_inputs
from .ranker import Floats, Groups, Ranker


@dataclass(frozen=True, eq=False)
class PoolEstimates:
    """Arrays have a row for each member; NaN stands for a score that does not apply."""

    scored: ScoredPool
    assembly: AssemblyInputs
    score: Floats
    gdt_ts: Floats
    pool_lddt: Floats
    pool_interface_lddt: Floats
    coverage: Floats
    consensus: Floats  # (members, target)
    used: frozenset[str]


@dataclass(frozen=True, eq=False)
class Estimator:
    """Applies a file's rankers: that of `groups` to each domain, then that of the interfaces."""

    rankers: Mapping[Groups, Ranker]
    groups: Groups
    single: bool = False
    stages: int = 2

    def __call__(
        self, scored: ScoredPool, twins: NDArray[np.int64], progress: Progress = silent
    ) -> PoolEstimates:
        count, size = scored.residue_lddt.shape
        totals, pooled, used = np.zeros((count, 2), np.float32), np.zeros(count, bool), set()
        consensus = np.full_like(scored.residue_lddt, np.nan)
        for domain in domain_inputs(scored, self._has(self.groups, "pool"), twins, progress):
            scores, compared = self._predict(self.groups, "pool", domain.groups)
            # A domain counts by the share of the target that a model has in it.
            totals[domain.rows] += scores * (~np.isnan(domain.residue_lddt)).sum(1)[:, None] / size
            pooled[domain.rows] |= compared
            consensus[domain.rows, domain.span] = domain.consensus
            used |= _known(domain.groups, (*self.groups, "pool"))

        assembly = assembly_inputs(scored, self._has(("interface",), "interface_pool"), twins)
        coverage = (~np.isnan(scored.residue_lddt)).mean(1, dtype=np.float32)
        placed, interface, compared = self._arrangement(assembly)
        gdt_ts = totals[:, 0] * placed
        return PoolEstimates(
            scored=scored,
            assembly=assembly,
            score=np.where(np.isnan(interface), gdt_ts, (gdt_ts + interface * coverage) / 2),
            gdt_ts=gdt_ts,
            # A complex's lDDT counts pairs between chains, which the domains' does not.
            pool_lddt=np.where(pooled & (not scored.pool.is_complex), totals[:, 1], np.nan),
            pool_interface_lddt=np.where(compared, interface, np.nan),
            coverage=coverage,
            consensus=consensus,
            used=frozenset(used | _known(assembly.groups, GROUPS)),
        )

    def _arrangement(self, assembly: AssemblyInputs) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """GDT-TS as a share of the chains' mean; interface lDDT; whether the pool had a say."""
        network = assembly.interface_lddt
        if not assembly.groups or ("interface",) not in self.rankers:
            return np.ones_like(network), network, np.zeros(len(network), bool)
        scores, compared = self._predict(("interface",), "interface_pool", assembly.groups)
        scores[network == 0] = 0
        scores[np.isnan(network) & ~compared] = 1, np.nan
        # One superposition always fits the largest chain.
        placed = assembly.largest_share + (1 - assembly.largest_share) * scores[:, 0]
        return placed, scores[:, 1], compared

    def _has(self, groups: Groups, pool_group: str) -> bool:
        return not self.single and (*groups, pool_group) in self.rankers

    def _predict(
        self, groups: Groups, pool_group: str, features: Mapping[str, Floats]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Two scores for each model, and whether the pool had a say in them."""
        scores = self.rankers[groups].predict(features, self.stages)
        if pool_group not in features:
            return scores, np.zeros(len(scores), bool)
        compared = ~np.isnan(features[pool_group][:, 0])
        with_pool = self.rankers[*groups, pool_group].predict(features, self.stages)
        return np.where(compared[:, None], with_pool, scores), compared


def _known(features: Mapping[str, Floats], wanted: Groups) -> set[str]:
    return {g for g in wanted if g in features and not np.isnan(features[g]).all()}
