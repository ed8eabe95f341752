"""Stretches where the sequence would suit the backbone better a few residues along."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from .. import scoring
from ..amino_acids import ALPHABET
from ..molecule.density import Density
from ..molecule.geometry import Floats
from ..molecule.protein import Protein
from .side_chain_density import side_chain_scores
from .subject import Subject
from .types import Reason

SHIFTS = (-4, -3, -2, -1, 1, 2, 3, 4)
SHORTEST = 5  # residues
LARGEST_GAIN = 4.0  # of one residue, so that a single odd one cannot carry a stretch
RESIDUE_COST = 0.05  # keeps a stretch from growing over residues that say nothing
LISTED_GAIN, SERIOUS_GAIN = 9.0, 11.0
# By how much, for each residue, the right register beats the others on an accurate backbone. On a
# rough model none stands out so far, and its log odds are trusted that much less.
CLEAR_CONTRAST = 1.8
# The log odds that a standard score of density is worth, by the resolution in Å.
DENSITY_WEIGHTS = ((2.3, 3.0, 3.6, 4.5), (1.5, 1.0, 0.4, 0.0))


def register_shifts(
    protein: Protein, density: Density | None = None, residues: np.ndarray | None = None
) -> list[Reason]:
    """The stretches that a shift of up to four residues fits clearly better, clearest first.

    `density` is from `match_density`. With `residues`, a mask, only those that touch it.
    """
    found = sorted(check_register(Subject(protein), density), key=lambda each: -each.severity)
    return [each for each in found if residues is None or residues[list(each.residues)].any()]


def check_register(subject: Subject, density: Density | None = None) -> Iterator[Reason]:
    sources: dict[str, Floats] = {
        "the backbone's shape": scoring.sequence_log_odds(subject.protein)
    }
    if density is not None:
        weight = np.interp(density.resolution or np.inf, *DENSITY_WEIGHTS)
        sources["the density"] = weight * side_chain_scores(subject, density)
    gains = {name: shift_gains(subject, log_odds) for name, log_odds in sources.items()}
    total = np.sum(list(gains.values()), 0)
    registers = np.vstack([total, np.zeros(len(subject))])
    trust = min(_lead(registers.mean(1), np.median) / CLEAR_CONTRAST, 1)
    for row, stretch, gain in best_stretches(subject, total, LISTED_GAIN):
        # A shift must beat the other shifts too, as it does not on a backbone that is just wrong.
        gain = trust * (gain + _lead(registers[:, stretch].sum(1), np.max)) / 2
        if gain < LISTED_GAIN:
            continue
        shift, signs = SHIFTS[row], [name for name in gains if gains[name][row, stretch].sum() > 2]
        example = int(np.clip(stretch[len(stretch) // 2], -shift, len(subject) - 1 - shift))
        severity = gain / SERIOUS_GAIN
        text = (
            f"{subject.span(stretch)} {'is probably' if severity >= 1 else 'may be'} out of "
            f"register by {abs(shift)}: the sequence suits {' and '.join(signs)} better with "
            f"{subject.name(example + shift)} where {subject.name(example)} is"
        )
        severity = severity**2 if severity < 1 else 1 + 2 * float(np.log(severity))
        yield Reason("register", tuple(stretch), text, severity, shift=shift)


def _lead(scores: Floats, of_the_rest: Callable[[Floats], np.floating]) -> float:
    """How far the best score is ahead."""
    ranked = np.sort(scores)
    return float(ranked[-1] - of_the_rest(ranked[:-1]))


def shift_gains(subject: Subject, log_odds: Floats) -> Floats:
    """(shifts, L): the gain in log odds if each place held the residue that many further on.

    It is 0 where that residue is unknown, or is not in the same unbroken piece of chain.
    """
    places, known = np.arange(len(subject)), subject.types < len(ALPHABET)
    donors = np.clip(places + np.array(SHIFTS)[:, None], 0, len(subject) - 1)
    usable = (donors - places == np.array(SHIFTS)[:, None]) & known & known[donors]
    usable &= subject.piece[donors] == subject.piece
    types = subject.types % len(ALPHABET)
    gains = log_odds[places, types[donors]] - log_odds[places, types]
    return np.where(usable, np.clip(gains, -LARGEST_GAIN, LARGEST_GAIN), 0)


def best_stretches(
    subject: Subject, gains: Floats, least: float
) -> Iterator[tuple[int, range, float]]:
    """The row of `gains`, the residues and the total of each stretch worth `least`; no overlaps."""
    pending = subject.stretches(np.ones(len(subject), bool))
    while pending:
        span = pending.pop()
        if len(span) < SHORTEST:
            continue
        totals = np.pad(gains[:, span.start : span.stop] - RESIDUE_COST, ((0, 0), (1, 0))).cumsum(1)
        rises = totals[:, SHORTEST:] - np.minimum.accumulate(totals, 1)[:, :-SHORTEST]
        row, last_start = divmod(int(rises.argmax()), rises.shape[1])
        if rises[row, last_start] >= least:
            start, stop = int(totals[row, : last_start + 1].argmin()), last_start + SHORTEST
            yield row, span[start:stop], float(rises[row, last_start])
            pending += [span[:start], span[stop:]]
