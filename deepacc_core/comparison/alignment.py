"""Match the residues of two chains by sequence, whatever their numbering."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import peptide_bonds
from ..molecule.protein import Chain

Indices = tuple[NDArray[np.int64], NDArray[np.int64]]

MATCH, MISMATCH, GAP_OPEN, GAP_EXTEND = 5, -1, 11, 1
BREAK_OPEN = 1  # a gap where a chain is broken is to be expected, however long
WORD = 5
_PAIR, _SKIP_FIRST, _SKIP_SECOND = range(3)


class Strand(NamedTuple):
    """A chain's sequence, and the positions of residues that are not bonded to the next."""

    sequence: str
    breaks: tuple[int, ...] = ()

    @staticmethod
    def of(chain: Chain) -> Strand:
        return Strand(chain.sequence, tuple(np.flatnonzero(~peptide_bonds(chain.xyz)).tolist()))

    @property
    def fragments(self) -> list[slice]:
        """The stretches between its breaks."""
        ends = [0, *(at + 1 for at in self.breaks), len(self.sequence)]
        return list(map(slice, ends, ends[1:]))

    def part(self, span: slice) -> Strand:
        inside = (at - span.start for at in self.breaks if span.start <= at < span.stop - 1)
        return Strand(self.sequence[span], tuple(inside))


@lru_cache(maxsize=2048)
def words(sequence: str) -> frozenset[str]:
    """Its stretches of WORD residues: two chains of one protein are sure to share some."""
    return frozenset(sequence[start : start + WORD] for start in range(len(sequence) - WORD + 1))


def align_strands(first: Strand, second: Strand, bonus: NDArray[np.int64] | None = None) -> Indices:
    """As `align`. A `bonus` (first, second) is added to the score of pairing two residues."""
    arguments = first.sequence, second.sequence, first.breaks, second.breaks
    if bonus is None:
        return align(*arguments)
    own, other = _gotoh(*arguments, bonus)
    return own, other


@lru_cache(maxsize=256)
def align(
    first: str, second: str, first_breaks: tuple[int, ...] = (), second_breaks: tuple[int, ...] = ()
) -> Indices:
    """The positions that a global alignment with free end gaps pairs, as two read-only arrays.

    The breaks are the positions of residues that are not bonded to the next.
    """
    if first == second:
        pairs = np.tile(np.arange(len(first)), (2, 1))
    else:
        pairs = _gotoh(first, second, first_breaks, second_breaks)
    pairs.flags.writeable = False
    return pairs[0], pairs[1]


def identical_pairs(first: str, second: str, indices: Indices) -> NDArray[np.bool_]:
    """Whether each of an alignment's pairs is the same amino acid."""
    return np.array(list(first))[indices[0]] == np.array(list(second))[indices[1]]


def are_related(first: str, second: str, indices: Indices) -> bool:
    """Whether an alignment is better than two unrelated proteins give by chance."""
    identical = int(identical_pairs(first, second, indices).sum())
    shorter = min(len(first), len(second))
    if identical >= min(shorter, max(0.6 * shorter, 8)):
        return True
    return identical >= 15 + 0.25 * len(indices[0])


def _gap_costs(length: int, breaks: tuple[int, ...]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """What opening and extending a gap costs before each residue, and after the last."""
    opening, extending = np.full(length + 1, GAP_OPEN), np.full(length + 1, GAP_EXTEND)
    after_breaks = [position + 1 for position in breaks]
    opening[after_breaks], extending[after_breaks] = BREAK_OPEN, 0
    opening[[0, -1]] = extending[[0, -1]] = 0
    return opening, extending


def _gotoh(
    first: str,
    second: str,
    first_breaks: tuple[int, ...],
    second_breaks: tuple[int, ...],
    bonus: NDArray[np.int64] | None = None,
) -> NDArray[np.int64]:
    row_open, row_extend = _gap_costs(len(first), first_breaks)
    column_open, column_extend = _gap_costs(len(second), second_breaks)
    letters, columns = np.array(list(second)), np.arange(len(second) + 1)
    shape = len(first) + 1, len(second) + 1
    # For each cell: the last move of its best path, and the row or column where that gap began.
    moves, origins = np.zeros(shape, np.int8), np.zeros(shape, np.int32)
    best = np.zeros(shape[1], np.int64)
    down, down_origin = best - 10**9, np.zeros(shape[1], np.int32)
    for i, letter in enumerate(first, 1):
        down_origin[best - column_open >= down] = i - 1
        down = np.maximum(best - column_open, down) - column_extend
        paired = np.append(-(10**9), best[:-1] + np.where(letters == letter, MATCH, MISMATCH))
        if bonus is not None:
            paired[1:] += bonus[i - 1]
        best = np.maximum(paired, down)
        moves[i], origins[i] = np.where(paired >= down, _PAIR, _SKIP_FIRST), down_origin
        # Adding back the extension cost turns the best gap along the row into a running maximum.
        level = best + columns * row_extend[i]
        peak = np.maximum.accumulate(level)
        across = peak - columns * row_extend[i] - row_open[i]
        wins = across > best
        moves[i, wins] = _SKIP_SECOND
        origins[i, wins] = np.maximum.accumulate(np.where(level == peak, columns, 0))[wins]
        best = np.maximum(best, across)

    pairs, i, j = [], len(first), len(second)
    while i and j:
        if moves[i, j] == _PAIR:
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif moves[i, j] == _SKIP_FIRST:
            i = origins[i, j]
        else:
            j = origins[i, j]
    return np.array(pairs[::-1], np.int64).reshape(-1, 2).T
