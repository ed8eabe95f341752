"""Every way in which a stretch of a model can lie on a reference, going by sequence alone.

Either file may hold a chain in several ids, or several chains in one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA, has_placeholder_sequence
from ..molecule.protein import Chain, Protein, consecutive_slices
from .alignment import WORD, Indices, Strand, align_strands, are_related, identical_pairs, words
from .chain_mapping import Placement
from .lddt import distances
from .superposition import core_motion

SAME_PROTEIN = 0.9  # identity
SHORTEST_REPEAT = 20
NEAR, NEAR_BONUS = 2.0, 3  # Å, and in alignment score: enough to break a tie, not to pair unlikes


class Subunit(NamedTuple):
    """A chain, or one of the copies that share its id. `start` is its place among all residues."""

    start: int
    chain: Chain
    strand: Strand


def divide(model: Protein, reference: Protein) -> tuple[list[Subunit], list[Subunit]]:
    """The subunits of each. A chain is cut at a break if its sequence begins again there."""
    strands = [[Strand.of(chain) for chain in protein.chains] for protein in (model, reference)]
    spans = [[_copies_in(strand) for strand in side] for side in strands]
    divided: tuple[list[Subunit], list[Subunit]] = [], []
    for side, protein in enumerate((model, reference)):
        uncut = [
            s for s, cut in zip(strands[1 - side], spans[1 - side], strict=True) if not cut[1:]
        ]
        places = consecutive_slices(map(len, protein.chains))
        for chain, place, strand, cut in zip(
            protein.chains, places, strands[side], spans[side], strict=True
        ):
            # A repeat protein with a gap is one chain, as the other file shows.
            if not cut[1:] or any(_holds(other, strand) for other in uncut):
                divided[side].append(Subunit(place.start, chain, strand))
                continue
            for span in cut:
                part = chain.take(np.arange(span.start, span.stop))
                divided[side].append(Subunit(place.start + span.start, part, strand.part(span)))
    return divided


def _copies_in(strand: Strand) -> list[slice]:
    starts = [0]
    for fragment in strand.fragments[1:]:
        opening = words(strand.sequence[fragment.start : fragment.start + 2 * SHORTEST_REPEAT])
        first = words(strand.sequence[fragment][: 2 * SHORTEST_REPEAT])
        earlier = words(strand.sequence[starts[-1] : fragment.start])
        if len(opening & earlier) >= SHORTEST_REPEAT - WORD and not first.isdisjoint(earlier):
            starts.append(fragment.start)
    return list(map(slice, starts, [*starts[1:], len(strand.sequence)]))


def _holds(whole: Strand, strand: Strand) -> bool:
    return len(whole.sequence) >= 0.8 * len(strand.sequence) and _share_words(whole, strand)


def _share_words(first: Strand, second: Strand) -> bool:
    own, other = words(first.sequence), words(second.sequence)
    return 4 * len(own & other) > min(len(own), len(other))


def find_placements(model: list[Subunit], reference: list[Subunit]) -> list[Placement]:
    """The placements of each subunit on each other. Those between equal chain ids come first."""
    pairs = [(own, other) for own in model for other in reference]
    kinds = {(own.strand, other.strand) for own, other in pairs}
    alike = {kind for kind in kinds if _share_words(*kind)}
    claimed = [{kind[side] for kind in alike} for side in range(2)]
    pairs.sort(key=lambda pair: pair[0].chain.residues[0].chain != pair[1].chain.residues[0].chain)
    found = []
    for own, other in pairs:
        kind = own.strand, other.strand
        # Aligning every chain of a ribosome with every other would take long, and find nothing.
        if kind in alike or own.strand not in claimed[0] or other.strand not in claimed[1]:
            for indices in _pairings(own, other):
                same = identical_pairs(own.chain.sequence, other.chain.sequence, indices)
                found.append(Placement(own.start + indices[0], other.start + indices[1], same))
    return found


def _pairings(own: Subunit, other: Subunit) -> list[Indices]:
    first, second = own.chain, other.chain
    if first.sequence == second.sequence:
        return [(np.arange(len(first)),) * 2]
    shorter = min(len(first), len(second))
    if has_placeholder_sequence(first.sequence) or has_placeholder_sequence(second.sequence):
        if len(first) == len(second):
            return [(np.arange(shorter),) * 2]
        numbered = _by_number(first, second, 0)
        return [numbered] if len(numbered[0]) >= 0.8 * shorter else []

    found = list(_alignments(own.strand, other.strand))
    # An alignment can misplace a short fragment, or the residue beside a gap.
    needed, shifts = shorter, [0]
    if found:
        needed = int(identical_pairs(first.sequence, second.sequence, found[0]).sum())
        pairs = zip(*found[0], strict=True)
        counts = Counter(second.residues[j].number - first.residues[i].number for i, j in pairs)
        shifts.append(counts.most_common(1)[0][0])
    for shift in shifts:
        numbered = _by_number(first, second, shift)
        same = identical_pairs(first.sequence, second.sequence, numbered)
        if same.sum() >= max(needed, SAME_PROTEIN * len(same)):
            return [numbered, *found[1:]]
    return [_settle_fragments(own, other, found[0]), *found[1:]] if found else []


def _by_number(first: Chain, second: Chain, shift: int) -> Indices:
    """The residues with the same number, less `shift`; none if that is not one to one."""
    places = {(r.number - shift, r.insertion): index for index, r in enumerate(second.residues)}
    partners = np.array([places.get((r.number, r.insertion), -1) for r in first.residues])
    own = np.flatnonzero(partners >= 0)
    own = own if (np.diff(partners[own]) > 0).all() else own[:0]
    return own, partners[own]


@lru_cache(maxsize=1024)
def _alignments(first: Strand, second: Strand) -> tuple[Indices, ...]:
    """The best alignment, then those of what it leaves over at either's ends."""
    best = _trimmed(first, second, align_strands(first, second))
    if not len(best[0]) or not are_related(first.sequence, second.sequence, best):
        return ()
    mirrored = (indices[::-1] for indices in _repeats(second, first, best[1]))
    return (best, *_repeats(first, second, best[0]), *mirrored)


def _repeats(strand: Strand, other: Strand, aligned: NDArray[np.int64]) -> Iterator[Indices]:
    for span in (slice(0, int(aligned[0])), slice(int(aligned[-1]) + 1, len(strand.sequence))):
        rest = strand.part(span)
        if len(rest.sequence) >= SHORTEST_REPEAT and words(rest.sequence) & words(other.sequence):
            indices = _trimmed(rest, other, align_strands(rest, other))
            same = identical_pairs(rest.sequence, other.sequence, indices)
            if same.sum() >= max(SHORTEST_REPEAT, SAME_PROTEIN * len(same)):
                for own, theirs in (indices, *_repeats(rest, other, indices[0])):
                    yield own + span.start, theirs


def _trimmed(first: Strand, second: Strand, indices: Indices) -> Indices:
    """Without ends that run on, past a break, into another protein of the same chain id."""
    same = identical_pairs(first.sequence, second.sequence, indices)
    fragment = np.searchsorted(first.breaks, indices[0]) + np.searchsorted(
        second.breaks, indices[1]
    )
    identity = np.bincount(fragment, same) / np.bincount(fragment).clip(1)
    good = np.flatnonzero(identity[fragment] > 0.5)
    if 2 * same[good].sum() <= same.sum() or same[good].mean() < SAME_PROTEIN:
        return indices
    kept = slice(good[0], good[-1] + 1)
    return indices[0][kept], indices[1][kept]


def _settle_fragments(own: Subunit, other: Subunit, indices: Indices) -> Indices:
    """Fragments too short for their sequence to place them go where their atoms lie."""
    short = []
    for strand in (own.strand, other.strand):
        sizes = np.array([span.stop - span.start for span in strand.fragments])
        short.append(np.repeat(sizes < WORD, sizes))
    if max(flags.mean() for flags in short) < 0.1:
        return indices
    mobile, target = own.chain.xyz[:, CA], other.chain.xyz[:, CA]
    motion = core_motion(mobile[indices[0]], target[indices[1]])
    near = distances(mobile @ motion[:3, :3].T + motion[:3, 3], target) < NEAR
    bonus = NEAR_BONUS * (near & (short[0][:, None] | short[1]))
    return align_strands(own.strand, other.strand, bonus)
