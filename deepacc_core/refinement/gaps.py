"""The residues that a structure lacks, found from its full sequence. Needs numpy alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..amino_acids import RESIDUE_NAMES, UNKNOWN, C, N
from ..molecule.geometry import length, peptide_bonds
from ..molecule.protein import Chain, Protein, Residue

Sequences = str | Sequence[str] | Mapping[str, str]
"""One-letter text: one sequence, several, or one for each chain id."""

LONGEST_MENDED_BREAK = 5.0  # Å between residues that follow each other: a fault, not a gap
LEAST_IDENTITY = 0.9
AGAINST_NUMBERING = 0.3  # in mismatches: the numbering settles only what the letters leave open


class Gap(NamedTuple):
    """Absent residues before `position` in the chain at index `chain` of `Protein.chains`.

    `residues` and `sequence` are empty if it is not known which they are. `selection` is text that
    makes `refine` build them, and `label` describes them.
    """

    chain: int
    position: int
    residues: tuple[Residue, ...]
    sequence: str
    selection: str
    label: str


def find_gaps(
    protein: Protein, sequence: Sequences | None = None, ends: bool = False
) -> tuple[Gap, ...]:
    """Return the gaps within the chains, in order; with `ends`, their absent termini too.

    A chain takes the sequence that fits it best, and none if under 90% of its residues agree.
    """
    gaps = []
    for index, chain in enumerate(protein.chains):
        steps = np.diff([residue.number for residue in chain.residues])
        bonded = peptide_bonds(chain.xyz)
        near = length(chain.xyz[1:, N] - chain.xyz[:-1, C]) < LONGEST_MENDED_BREAK
        if bonded.all() and not ends:
            continue
        absent = absent_residues(chain, sequence) or {}
        for position in [0] * ends + (np.flatnonzero(~bonded) + 1).tolist() + [len(chain)] * ends:
            codes, inner = absent.get(position, ""), 0 < position < len(chain)
            if codes or (inner and not (near[position - 1] and steps[position - 1] in (0, 1))):
                gaps.append(_gap(index, chain, position, codes))
    return tuple(gaps)


def absent_residues(chain: Chain, sequences: Sequences | None) -> dict[int, str] | None:
    """Return what the best-fitting sequence has before each position; None if none fits."""
    if isinstance(sequences, Mapping):
        name = chain.residues[0].chain
        sequences = [sequences.get(name, ""), *sequences.values()]
    options = [sequences] if isinstance(sequences, str) else dict.fromkeys(sequences or ())
    placed = [(*_place(chain, text), text) for text in options if len(text) >= len(chain)]
    if not placed:
        return None
    cost, places, text = min(placed, key=lambda found: found[0])
    if cost > (1 - LEAST_IDENTITY) * len(chain):
        return None
    spans = enumerate(pairwise([-1, *places, len(text)]))
    return {at: text[last + 1 : first] for at, (last, first) in spans if first > last + 1}


def _place(chain: Chain, text: str) -> tuple[float, list[int]]:
    """Lay the chain's unbroken pieces on the text, in order: the mismatches, and each place."""
    own, full = (np.frombuffer(one.encode(), np.uint8) for one in (chain.sequence, text.upper()))
    numbers = np.array([residue.number for residue in chain.residues])
    steps, slack = np.diff(numbers), len(full) - len(own)
    cuts = (np.flatnonzero(~peptide_bonds(chain.xyz) | (steps > 1)) + 1).tolist()
    pieces = list(pairwise([0, *cuts, len(own)]))
    # A piece's shift is the number of absent residues before it, which never falls.
    shifts = np.arange(slack + 1)
    costs, origins = AGAINST_NUMBERING / 2 * (shifts != numbers[0] - 1), []
    for start, stop in pieces:
        if start:
            lowest = np.minimum.accumulate(costs)
            freely = np.maximum.accumulate(np.where(costs == lowest, shifts, 0))
            numbered = shifts - max(steps[start - 1] - 1, 0)
            kept = np.where(numbered >= 0, costs[np.maximum(numbered, 0)], np.inf)
            origins.append(np.where(kept <= lowest + AGAINST_NUMBERING, numbered, freely))
            costs = np.minimum(kept, lowest + AGAINST_NUMBERING)
        views, piece = (
            sliding_window_view(full[start : stop + slack], stop - start),
            own[start:stop],
        )
        costs = costs + ((views != piece) & (views != ord(UNKNOWN)) & (piece != ord(UNKNOWN))).sum(
            1
        )
    chosen = [int(costs.argmin())]
    for origin in reversed(origins):
        chosen.insert(0, int(origin[chosen[0]]))
    places = [
        at + shift for piece, shift in zip(pieces, chosen, strict=True) for at in range(*piece)
    ]
    return float(costs.min()), places


def _gap(index: int, chain: Chain, position: int, codes: str) -> Gap:
    before = chain.residues[position - 1] if position else None
    after = chain.residues[position] if position < len(chain) else None
    labels = _labels(chain, before, after, len(codes))
    if not labels or not set(codes) <= set(RESIDUE_NAMES) - {UNKNOWN}:
        codes, labels = "", []
    name = chain.residues[0].chain
    residues = tuple(
        Residue(name, *label, RESIDUE_NAMES[code])
        for label, code in zip(labels, codes, strict=True)
    )
    ends = residues or (before or chain.residues[0], after or chain.residues[-1])
    first, last = ends[0], ends[-1]
    selection = f"{first.label}-{last.number}{last.insertion}"
    if codes:
        label = f"{selection}: {len(codes)} residue{'s' * (len(codes) > 1)} missing"
    else:
        label = f"gap between {first.label} and {last.label}, of unknown sequence"
    return Gap(index, position, residues, codes, selection, label)


def _labels(
    chain: Chain, before: Residue | None, after: Residue | None, count: int
) -> list[tuple[int, str]]:
    """Numbers and insertion codes that no residue has; insertion codes where numbers run out."""
    if before is None:
        assert after is not None
        labels = [(number, "") for number in range(after.number - count, after.number)]
    else:
        room = count if after is None else min(max(after.number - before.number - 1, 0), count)
        labels = [(before.number + step, "") for step in range(1, room + 1)]
        labels += [(before.number + room, code) for code in ascii_uppercase]
    taken = {(residue.number, residue.insertion) for residue in chain.residues}
    labels = [label for label in labels if label not in taken][:count]
    return labels if len(labels) == count else []
