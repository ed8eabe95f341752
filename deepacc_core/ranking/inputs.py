"""What the rankers read of a scored pool: of each domain, and of a complex as a whole."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..comparison.lddt import pair_distances, pairs_between_chains
from ..features.pairs import TOUCHING
from ..support.progress import Progress, silent, stage
from .duplicates import first_copies
from .extraction import ScoredPool
from .features import interface, interface_pool, pool, scores

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class DomainInputs:
    """One domain of the members that have it. `rows` are their places in the pool."""

    span: slice
    rows: Rows
    points: Floats  # (rows, 2, L, 3)
    residue_lddt: Floats  # (rows, L)
    first_copy: Rows
    groups: dict[str, Floats]  # (rows, features) for each
    consensus: Floats  # (rows, L); NaN without a pool

    @property
    def coverage(self) -> Floats:
        return (~np.isnan(self.residue_lddt)).mean(1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class AssemblyInputs:
    """Whole models, with like chains paired alike in all of them."""

    points: Floats  # (members, 2, target, 3)
    first_copy: Rows
    interface_lddt: Floats  # (members): the network's, and 0 where no chains touch
    largest_share: Floats  # (members): of a model's residues, those in its largest chain
    groups: dict[str, Floats]  # empty for a target of one chain


def domain_inputs(
    scored: ScoredPool, with_pool: bool, twins: Rows | None = None, progress: Progress = silent
) -> Iterator[DomainInputs]:
    """`groups` has "pool" if that is asked for and enough of the models are distinct.

    Members with the same number in `twins` (members) have one vote, however they differ.
    """
    size = len(scored.pool.target)
    for index, span in enumerate(scored.pool.domains):
        rows = np.flatnonzero(~np.isnan(scored.residue_lddt[:, span]).all(1))
        if not len(rows):
            continue
        points, lddt = scored.pool.points[rows, :, span], scored.residue_lddt[rows, span]
        first_copy = first_copies(points[:, 0], None if twins is None else twins[rows])
        groups = {group: values[rows, index] for group, values in scored.groups.items()}
        groups["scores"] = np.array(list(map(scores.features, points[:, 1], lddt)))
        consensus = np.full_like(lddt, np.nan)
        if with_pool and len(np.unique(first_copy)) >= pool.FEWEST_MODELS:
            share = stage(progress, span.start / size, span.stop / size)
            groups["pool"], consensus = pool.features(points, lddt, first_copy, share)
        yield DomainInputs(span, rows, points, lddt, first_copy, groups, consensus)


def assembly_inputs(
    scored: ScoredPool, with_pool: bool, twins: Rows | None = None
) -> AssemblyInputs:
    """As `domain_inputs`, with the groups "interface" and "interface_pool"."""
    target, points, quality = scored.pool.target, scored.pool.points, scored.interface_lddt
    present, chain_index = ~np.isnan(scored.residue_lddt), target.chain_index
    largest = np.max([present[:, chain].sum(1) for chain in target.chains], 0) / present.sum(1)
    if not scored.pool.is_complex:
        no_interface = np.full_like(quality, np.nan)
        return AssemblyInputs(points, first_copies(points[:, 0], twins), no_interface, largest, {})

    quality = quality.copy()
    for row in np.flatnonzero(np.isnan(quality)):
        beta = points[row, 1]
        if not (pair_distances(beta, pairs_between_chains(beta, chain_index)) < TOUCHING).any():
            quality[row] = 0
    anchor = points[np.argmax(np.nan_to_num(quality) + present.mean(1))]
    points = np.array([target.matched_to(own, target, anchor) for own in points])
    first_copy, groups = (
        first_copies(points[:, 0], twins),
        {"interface": interface.features(quality)},
    )
    if with_pool and len(np.unique(first_copy)) >= pool.FEWEST_MODELS:
        groups["interface_pool"] = interface_pool.features(
            points[:, 1], chain_index, quality, first_copy
        )
    return AssemblyInputs(points, first_copy, quality, largest, groups)
