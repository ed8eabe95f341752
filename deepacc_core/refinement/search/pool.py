"""The models of a search, and the choice among them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...amino_acids import CA
from ...comparison.lddt import point_lddt
from ...mechanics.kernels import Array
from ..surroundings import Mask

FIRST_CUT, LAST_CUT = 0.4, 0.2
# A selection is a reason to doubt the start there, so leaving it costs less.
WHOLE_DRIFT_PENALTY, SELECTION_DRIFT_PENALTY = 0.6, 0.05
CLASH_PENALTY = 0.002
RECOMBINED_SHARE = (0.2, 0.5)


class Member(NamedTuple):
    xyz: Array
    lddt: Array  # predicted, for each residue
    merit: float  # the mean over the residues that may move, less penalties
    rebuilt: Mask  # in this model or its ancestors


def difference(first: Array, second: Array, residues: Mask) -> float:
    """1 - Cα lDDT between two models, over these residues."""
    return float(np.nan_to_num(1 - point_lddt(first[:, CA], second[:, CA])[residues]).mean())


def best_first(members: Sequence[Member]) -> list[Member]:
    return sorted(members, key=lambda member: -member.merit)


def diverse_best(members: Sequence[Member], size: int, cut: float, moving: Mask) -> list[int]:
    """The best that differ by `cut` from every better one; it is lowered to fill the pool."""
    waiting = sorted(range(len(members)), key=lambda index: -members[index].merit)
    chosen: list[int] = []
    nearest, compared = dict.fromkeys(waiting, np.inf), dict.fromkeys(waiting, 0)
    for limit in (cut, cut / 2, cut / 4, cut / 8, 0):
        for index in waiting:
            if len(chosen) == size:
                break
            while nearest[index] >= limit > 0 and compared[index] < len(chosen):
                other = members[chosen[compared[index]]]
                apart = difference(members[index].xyz, other.xyz, moving)
                nearest[index], compared[index] = min(nearest[index], apart), compared[index] + 1
            if nearest[index] >= limit:
                chosen.append(index)
        waiting = [index for index in waiting if index not in chosen]
    return sorted(chosen, key=lambda index: -members[index].merit)


def best_partners(seed: Member, others: Sequence[Member], count: int) -> list[Member]:
    """Those that are better than the seed where it is weak."""
    return sorted(others, key=lambda other: -np.maximum(other.lddt - seed.lddt, 0).sum())[:count]
