"""Find what a set of models are models of: one target, or one for each design."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import median_high

import numpy as np
from numpy.typing import NDArray

from ..comparison.alignment import Indices, Strand
from .outline import FEWEST_RESIDUES
from .target import PoolTarget, Strands, best_home, divided, termini

Composition = frozenset[int]  # which of the chains that were seen a model has


def common_targets(models: Iterable[Strands]) -> dict[Strands, PoolTarget]:
    """The target of each kind of model: the chains and residues that half of its like have.

    Complexes that share the commonest chain but have another in the place of a partner, as the
    designs of a binder do, have a target of their own. All else gets the first, fit or not.
    """
    counts = Counter(models)
    chains, compositions = _chains_seen(counts)
    votes = Counter(chain for kind in counts.elements() for chain in compositions[kind])
    main = min(votes, key=lambda chain: (-votes[chain], chain))
    waiting = {kind: count for kind, count in counts.items() if main in compositions[kind]}
    targets: dict[Strands, PoolTarget] = {}
    while waiting:
        usual = _usual([compositions[kind] for kind in Counter(waiting).elements()])
        like = [k for k in waiting if compositions[k] <= usual or compositions[k] >= usual]
        whole = PoolTarget(tuple(chains[index] for index in sorted(usual)))
        target = _held_by_most(whole, {kind: waiting.pop(kind) for kind in like})
        targets |= dict.fromkeys(like, target)
    return dict.fromkeys(counts, next(iter(targets.values()))) | targets


def _chains_seen(counts: Counter[Strands]) -> tuple[list[Strand], dict[Strands, Composition]]:
    """Each different chain or copy, with every residue that any model gives it."""
    ends = [Counter(e for kind in counts.elements() for e in set(termini(kind)[s])) for s in (0, 1)]
    firsts, lasts = (
        {e for e, count in seen.items() if 2 * count >= counts.total()} for seen in ends
    )
    chains: list[Strand] = []
    compositions = {}
    for kind in sorted(counts, key=lambda kind: (-max(len(s.sequence) for s in kind), kind)):
        strands = [s for s in divided(kind, firsts, lasts) if len(s.sequence) >= FEWEST_RESIDUES]
        placed: list[list[Strand]] = [[] for _ in chains]
        for strand in strands:
            if found := best_home(chains, placed, strand, exact=len(strands) > 1):
                home, indices = found
                chains[home] = _merged(chains[home], strand, indices)
                placed[home].append(strand)
            else:
                chains.append(strand)
                placed.append([strand])
        compositions[kind] = frozenset(index for index, own in enumerate(placed) if own)
    return chains, compositions


def _usual(compositions: list[Composition]) -> Composition:
    """The commonest of those that have as many chains as half of the models do."""
    size = median_high(map(len, compositions))
    counts = Counter(each for each in compositions if len(each) == size)
    return min(counts, key=lambda each: (-counts[each], sorted(each)))


def _held_by_most(target: PoolTarget, counts: Mapping[Strands, int]) -> PoolTarget:
    """Without the residues, such as one model's fusion partner, that under half of them have."""
    held = np.zeros(len(target))
    for kind, count in counts.items():
        place = target.place(kind)
        held[place[place >= 0]] += count
    kept = (np.flatnonzero(2 * held[chain] >= held[chain].max()) for chain in target.chains)
    return PoolTarget(tuple(map(_picked, target.strands, kept)))


def _picked(strand: Strand, rows: NDArray[np.int64]) -> Strand:
    broken = np.isin(rows[:-1], strand.breaks) | (np.diff(rows) > 1)
    sequence = "".join(strand.sequence[row] for row in rows)
    return Strand(sequence, tuple(np.flatnonzero(broken).tolist()))


def _merged(home: Strand, strand: Strand, indices: Indices) -> Strand:
    """The home, with the residues that only the strand has put in their places."""
    if home == strand:
        return home
    ours, theirs = (
        [(code, at in s.breaks or at == len(s.sequence) - 1) for at, code in enumerate(s.sequence)]
        for s in (home, strand)
    )
    merged, next_ours, next_theirs = [], 0, 0
    for i, j in zip(*indices, strict=True):
        merged += ours[next_ours:i] + theirs[next_theirs:j]
        merged.append((ours[i][0], ours[i][1] and theirs[j][1]))
        next_ours, next_theirs = i + 1, j + 1
    merged += ours[next_ours:] + theirs[next_theirs:]
    breaks = tuple(position for position, (_, broken) in enumerate(merged[:-1]) if broken)
    return Strand("".join(code for code, _ in merged), breaks)
