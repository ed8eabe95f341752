"""What the maps say about single pairs of residues."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.prediction.blocks import mapped_blocks
from deepacc_core.prediction.estogram import CENTRES, LDDT_RADIUS

from .analysis import Analysis

_NEAREST_IN_SEQUENCE = 6  # closer pairs say little about the fold
_TOO_FAR, _TOO_CLOSE = CENTRES > 1, CENTRES < -1  # the bins of errors beyond 1 Å
_LIKELY, _SURE = 0.5, 0.8


class ResiduePair(NamedTuple):
    """Two residues' Cβ distance in Å. Where there is no map, `error` and `histogram` are None."""

    distance: float
    error: float | None = None
    histogram: NDArray[np.float32] | None = None
    true_error: float | None = None

    @property
    def verdict(self) -> str:
        """A direction is named only where at least half of the histogram lies beyond 1 Å in it."""
        if self.histogram is None:
            return "Not predicted for these chains"
        far, close = self.histogram[_TOO_FAR].sum(), self.histogram[_TOO_CLOSE].sum()
        for words, share in (("Too far", far), ("Too close", close)):
            if share >= _LIKELY:
                return f"{words} by over 1 Å ({share:.0%})"
        right = 1 - far - close
        return f"{'Right to 1 Å' if right >= _SURE else 'Uncertain; right to 1 Å'} ({right:.0%})"


def measure_pair(analysis: Analysis, first: int, second: int) -> ResiduePair:
    ends = beta_carbons(analysis.reading.xyz[[first, second]])
    distance = float(np.linalg.norm(ends[0] - ends[1]))
    true_error = analysis.truth.errors.at(first, second) if analysis.truth else None
    if not analysis.has_maps:
        return ResiduePair(distance, true_error=true_error)
    errors = analysis.map("error")
    chains, row, column = errors.locate(first, second)
    block = mapped_blocks(analysis.prediction).get(chains)
    histogram = None if block is None else block.estogram[:, row, column].astype(np.float32)
    return ResiduePair(distance, errors.at(first, second), histogram, true_error)


def worst_pairs(
    analysis: Analysis, among: NDArray[np.bool_], count: int
) -> list[tuple[int, int, float]]:
    """The pairs with the largest expected errors, in Å, each with a residue in `among`.

    Only pairs that lDDT counts, here or in the predicted true structure, and whose histogram
    supports a direction, are considered. A residue is in at most two, or one stray terminus would
    take them all.
    """
    points, starts = beta_carbons(analysis.reading.xyz), analysis.starts
    candidates: list[tuple[int, int, float]] = []
    for (one, other), block in mapped_blocks(analysis.prediction).items():
        rows, columns = (slice(*starts[chain : chain + 2]) for chain in (one, other))
        errors = analysis.map("error").blocks[one, other]
        distances = np.sqrt(sum((axis[rows, None] - axis[columns]) ** 2 for axis in points.T))
        counted = np.minimum(distances, distances - errors) < LDDT_RADIUS
        counted &= among[rows, None] | among[columns]
        i, j = np.nonzero(np.triu(counted, _NEAREST_IN_SEQUENCE) if one == other else counted)
        histograms = block.estogram[:, i, j].astype(np.float32)
        support = np.where(errors[i, j] > 0, _TOO_FAR @ histograms, _TOO_CLOSE @ histograms)
        i, j = i[support >= _LIKELY], j[support >= _LIKELY]
        found = (i + rows.start).tolist(), (j + columns.start).tolist(), errors[i, j].tolist()
        candidates += zip(*found, strict=True)
    uses = np.zeros(len(among), int)
    worst: list[tuple[int, int, float]] = []
    for first, second, error in sorted(candidates, key=lambda pair: -abs(pair[2])):
        if len(worst) == count:
            break
        if max(uses[first], uses[second]) < 2:
            uses[[first, second]] += 1
            worst.append((first, second, error))
    return worst
