"""Which stretches of a chain are least likely to be right. Safe to import inside a viewer."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import peptide_bonds
from ..molecule.protein import Protein, Residue, consecutive_slices
from .parts import ChainPrediction

SOUND_LDDT = 0.75  # a residue whose smoothed lDDT reaches this is never marked
LONG_RANGE = 13  # closer partners would flatter helices, whose own contacts are always right
SMOOTHING_WINDOW = 9
SHORTEST_RUN = 3
LONGEST_JOINED_GAP = 2
TERMINAL_REACH = 3


def long_range_accuracy(prediction: ChainPrediction) -> NDArray[np.float32]:
    """Each residue's mean confidence over partners far along the chain; its lDDT if it has none."""
    order = np.arange(len(prediction.lddt), dtype=np.int32)
    far = np.abs(order[:, None] - order) >= LONG_RANGE
    partners = far.sum(1)
    mean = prediction.confidence().sum(1, where=far) / np.maximum(partners, 1)
    return np.where(partners > 0, mean, prediction.lddt).astype(np.float32)


def smoothed(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean over a window that shrinks at the termini."""
    order, half = np.arange(len(values)), SMOOTHING_WINDOW // 2
    starts, stops = np.maximum(order - half, 0), np.minimum(order + half + 1, len(values))
    totals = np.concatenate([[0.0], np.cumsum(values, dtype=np.float64)])
    return ((totals[stops] - totals[starts]) / (stops - starts)).astype(np.float32)


def runs(marked: NDArray[np.bool_], joined: NDArray[np.bool_] | None = None) -> list[range]:
    """The stretches of True, cut wherever `joined` (L - 1) does not join a place to the next."""
    continues = marked[1:] & marked[:-1] & (True if joined is None else joined)
    starts = np.flatnonzero(marked & ~np.append(False, continues))
    stops = np.flatnonzero(marked & ~np.append(continues, False)) + 1
    return list(map(range, starts.tolist(), stops.tolist()))


def _tidied(marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    length = len(marked)
    joined = marked.copy()
    for gap in runs(~marked):
        if len(gap) <= LONGEST_JOINED_GAP and gap.start > 0 and gap.stop < length:
            joined[gap] = True
    tidy = np.zeros(length, bool)
    for run in runs(joined):
        if len(run) >= SHORTEST_RUN:
            start = 0 if run.start <= TERMINAL_REACH else run.start
            stop = length if length - run.stop <= TERMINAL_REACH else run.stop
            tidy[start:stop] = True
    return tidy


def unreliable_residues(prediction: ChainPrediction, dynamic: bool = False) -> NDArray[np.bool_]:
    """Mark the least accurate stretches of a chain, and none that is sound.

    The static definition aims at 10-20% of the chain. The dynamic one aims at a band as wide that
    starts at 20% for a good model and at 40% for a poor one.
    """
    return least_accurate(long_range_accuracy(prediction), prediction.lddt, dynamic)


def least_accurate(
    accuracy: NDArray[np.float32], lddt: NDArray[np.float32], dynamic: bool
) -> NDArray[np.bool_]:
    """As `unreliable_residues`, from each residue's accuracy and lDDT, which may be the same."""
    lowest_share = 0.1
    if dynamic:
        lowest_share = float(np.clip(0.2 + 0.2 * (0.55 - accuracy.mean()) / 0.3, 0.2, 0.4))
    wanted = (lowest_share + 0.05) * len(accuracy)
    worst_first = np.argsort(smoothed(accuracy), kind="stable")
    worst_first = worst_first[smoothed(lddt)[worst_first] < SOUND_LDDT]

    marked = np.zeros(len(accuracy), bool)
    best = marked.copy()
    for residue in worst_first:
        marked[residue] = True
        tidy = _tidied(marked)
        if not best.any() or abs(tidy.sum() - wanted) < abs(best.sum() - wanted):
            best = tidy
        if tidy.sum() >= wanted:
            break
    return best


def unreliable_regions(prediction: ChainPrediction, dynamic: bool = False) -> list[range]:
    """`unreliable_residues` as ranges of positions in `prediction.residues`.

    A prediction has no coordinates, so a skip in the numbering is taken for a gap.
    """
    steps = np.diff([residue.number for residue in prediction.residues])
    return runs(unreliable_residues(prediction, dynamic), (steps == 0) | (steps == 1))


def unreliable_stretches(
    protein: Protein, lddt: NDArray[np.float32], dynamic: bool = False
) -> list[range]:
    """The least accurate stretches as ranges of `protein.residues`, from their scores alone.

    None spans a gap or a chain's end.
    """
    found = []
    spans = consecutive_slices(map(len, protein.chains))
    for chain, span in zip(protein.chains, spans, strict=True):
        marked = least_accurate(lddt[span], lddt[span], dynamic)
        for run in runs(marked, peptide_bonds(chain.xyz)):
            found.append(range(span.start + run.start, span.start + run.stop))
    return found


def selection_text(residues: Sequence[Residue], stretch: range) -> str:
    """A stretch of one chain's residues as `refine` reads it, such as A:30-45."""
    first, last = residues[stretch[0]], residues[stretch[-1]]
    return first.label + f"-{last.number}{last.insertion}" * (len(stretch) > 1)
