"""Stretches that the network scores low, with the distances that it thinks most in error."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import binary_dilation

from ..molecule.geometry import Floats, length
from ..molecule.protein import beta_carbons
from ..prediction import Prediction
from ..prediction.estogram import CENTRE_BIN, CENTRES, LDDT_RADIUS
from .subject import Subject
from .types import AtomPair, Reason, tapered

LOW_LDDT = 0.7
# A good structure is held to a higher limit, which 0.6% of residues in fine crystals fall under.
HIGHEST_LIMIT, BELOW_MEDIAN = 0.8, 0.1
FLANK, FLANK_MARGIN = 2, 0.1  # a stretch takes in so many more residues, this near the limit
SERIOUS_SHORTFALL = 0.4  # of lDDT below LOW_LDDT: the root of the stretch's sum of squares
MOST_PAIRS = 3
LEAST_SUPPORT = 0.5  # the probability of an error over 1 Å in the direction that is named


def check_accuracy(
    subject: Subject, prediction: Prediction, confirmed: np.ndarray | None = None
) -> Iterator[Reason]:
    """`confirmed` (L) marks residues that a fine map shows to be right; they cannot be serious."""
    lddt = prediction.lddt
    limit = np.clip(np.median(lddt) - BELOW_MEDIAN, LOW_LDDT, HIGHEST_LIMIT)
    beside = binary_dilation(lddt < limit, iterations=FLANK) & (lddt < limit + FLANK_MARGIN)
    for stretch in subject.stretches(beside):
        if lddt[stretch].min() >= limit:
            continue
        shortfall = np.maximum(LOW_LDDT - lddt[stretch], 0)
        size = float(np.linalg.norm(shortfall)) / SERIOUS_SHORTFALL
        severity = max(0.4 + 0.6 * min(size, 1), tapered(size))
        verb = "is" if len(stretch) == 1 else "falls to"
        text = f"the predicted lDDT of {subject.span(stretch)} {verb} {lddt[stretch].min():.2f}"
        if confirmed is not None and confirmed[stretch][lddt[stretch] < limit].all():
            text, severity = f"{text}, though the density agrees", min(severity / 2, 0.6)
        pairs = _worst_distances(subject, prediction, stretch)
        if pairs:
            text += f" ({', '.join(_describe(subject, pair) for pair in pairs)})"
        yield Reason("lddt", tuple(stretch), text, severity, pairs)


def _describe(subject: Subject, pair: AtomPair) -> str:
    first, second = (subject.residues[index].label for index in pair.residues)
    verdict = "too far from" if pair.error > 0 else "too close to"
    return f"{first} about {abs(pair.error):.0f} Å {verdict} {second}"


def _worst_distances(
    subject: Subject, prediction: Prediction, stretch: range
) -> tuple[AtomPair, ...]:
    """The largest expected errors whose sign the estogram supports, no two at one place."""
    rows = np.array(stretch)[np.argsort(prediction.lddt[stretch], kind="stable")[:8]]
    points, candidates = beta_carbons(subject.xyz), []
    for row in rows.tolist():
        for first_column, estogram, mask in _map_rows(prediction, row):
            columns = first_column + np.arange(len(mask))
            errors = CENTRES @ estogram
            too_far, too_close = (
                estogram[CENTRE_BIN + 2 :].sum(0),
                estogram[: CENTRE_BIN - 1].sum(0),
            )
            supported = np.where(errors > 0, too_far, too_close) >= LEAST_SUPPORT
            near = (mask > 0.5) | (length(points[columns] - points[row]) < LDDT_RADIUS)
            listed = np.flatnonzero(supported & near & (np.abs(errors) >= 1) & (columns != row))
            candidates += [(float(errors[k]), row, int(columns[k])) for k in listed]
    pairs: list[AtomPair] = []
    for error, row, column in sorted(candidates, key=lambda each: -abs(each[0])):
        if all(min(abs(column - other) for other in pair.residues) > 3 for pair in pairs):
            ends = [(index, subject.beta_slot(index)) for index in (row, column)]
            pairs.append(subject.pair(ends[0], ends[1], error))
        if len(pairs) == MOST_PAIRS:
            break
    return tuple(pairs)


def _map_rows(prediction: Prediction, residue: int) -> Iterator[tuple[int, Floats, Floats]]:
    """For each chain with a map to this residue: its start, the estogram (15, n), the mask (n)."""
    starts = [part.start for part in prediction.chain_slices]
    own = int(np.searchsorted(starts, residue, "right")) - 1
    row, chain = residue - starts[own], prediction.chains[own]
    yield starts[own], chain.estogram[:, row].astype(np.float32), chain.mask[row]
    for interface in prediction.interfaces:
        first, second = interface.chains
        if own == first:
            yield starts[second], interface.estogram[:, row].astype(np.float32), interface.mask[row]
        elif own == second:
            estogram = interface.estogram[:, :, row].astype(np.float32)
            yield starts[first], estogram, interface.mask[:, row]
