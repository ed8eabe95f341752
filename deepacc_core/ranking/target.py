"""A pool's target, and where a model's residues lie on it. Numbering is not read."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import ALPHABET, UNKNOWN, has_placeholder_sequence
from ..comparison.alignment import WORD, Indices, Strand, align_strands, words
from ..comparison.chain_mapping import Placement, best_mapping
from ..errors import DeepaccError
from ..molecule.protein import consecutive_slices
from ..support.files import PathLike
from ..support.limits import check_size

IDENTITY = 0.9  # point mutants are the same protein; homologues are not
SHORTEST_OVERLAP = 30
Strands = tuple[Strand, ...]
Points = NDArray[np.float32]


@dataclass(frozen=True)
class PoolTarget:
    """The chains that a pool's models are models of."""

    strands: Strands

    @property
    def sequences(self) -> tuple[str, ...]:
        return tuple(strand.sequence for strand in self.strands)

    @property
    def chains(self) -> tuple[slice, ...]:
        return consecutive_slices(map(len, self.sequences))

    @property
    def chain_index(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.strands)), list(map(len, self.sequences)))

    def __len__(self) -> int:
        return self.chains[-1].stop

    def place(self, model: Strands) -> NDArray[np.int32]:
        """Each of the model's residues' position among the target's, or -1. Copies go in order."""
        model = divided(model, *(set(ends) for ends in termini(self.strands)))
        placed: list[list[Strand]] = [[] for _ in self.strands]
        starts = [chain.start for chain in self.chains]
        places = [np.full(len(strand.sequence), -1, np.int32) for strand in model]
        for strand, positions in zip(model, places, strict=True):
            if found := best_home(self.strands, placed, strand):
                home, (theirs, own) = found
                placed[home].append(strand)
                positions[own] = starts[home] + theirs
        return np.concatenate(places)

    def matched_to(self, points: Points, other: PoolTarget, anchor: Points) -> Points:
        """A model's points (2, L, 3) along `other`, with like chains paired to fit `anchor`."""
        laid = np.full_like(anchor, np.nan)
        if placements := _placements(self, other):
            partners = best_mapping(placements, points[0], anchor[0])
            laid[:, partners[partners >= 0]] = points[:, partners >= 0]
        return laid


@lru_cache(maxsize=4)
def _placements(own: PoolTarget, other: PoolTarget) -> list[Placement]:
    found = []
    for strand, chain in zip(own.strands, own.chains, strict=True):
        for theirs, their_chain in zip(other.strands, other.chains, strict=True):
            if indices := _match(strand, theirs, False):
                same = _agreeing(strand, theirs, indices)
                found.append(
                    Placement(chain.start + indices[0], their_chain.start + indices[1], same)
                )
    return found


def stated_target(sequence: PathLike) -> PoolTarget:
    """From one-letter codes, with `:` between chains, or from a FASTA file."""
    text = str(sequence)
    if not (isinstance(sequence, str) and text.isupper() and text.replace(":", "").isalpha()):
        lines = Path(sequence).read_text("utf-8-sig", "replace").splitlines()
        text = "".join(":" if line.startswith(">") else "".join(line.split()) for line in lines)
    chains = [chain.rstrip("*") for chain in text.upper().split(":") if chain]
    if not chains or not all(chain.isascii() and chain.isalpha() for chain in chains):
        raise DeepaccError(f"{sequence} is not a protein sequence in FASTA format")
    check_size("the sequence", [len(chain) for chain in chains])
    known = ("".join(code if code in ALPHABET else UNKNOWN for code in chain) for chain in chains)
    return PoolTarget(tuple(map(Strand, known)))


def termini(strands: Strands) -> tuple[list[str], list[str]]:
    """The first few letters of each strand, and the last few."""
    return [s.sequence[:WORD] for s in strands], [s.sequence[-WORD:] for s in strands]


def divided(model: Strands, firsts: Container[str], lasts: Container[str]) -> Strands:
    """With chains that share an id set apart: cut at each break between two of these termini."""
    parts: list[Strand] = []
    for strand in model:
        cuts = [
            at + 1
            for at in strand.breaks
            if strand.sequence[: at + 1][-WORD:] in lasts
            and strand.sequence[at + 1 :][:WORD] in firsts
        ]
        parts += map(strand.part, map(slice, [0, *cuts], [*cuts, len(strand.sequence)]))
    return tuple(parts)


def best_home(
    homes: Sequence[Strand], placed: list[list[Strand]], strand: Strand, exact: bool = False
) -> tuple[int, Indices] | None:
    """The most alike of the homes that the model's earlier strands, `placed`, leave room in.

    Returns its index and the alignment. With `exact`, a mutant has no home.
    """
    best, most = None, 0
    for index, (home, earlier) in enumerate(zip(homes, placed, strict=True)):
        if (exact and _plainly_differ(home, strand)) or not (
            indices := _match(home, strand, exact)
        ):
            continue
        taken = [found[0] for other in earlier if (found := _match(home, other, False))]
        identical = int(_agreeing(home, strand, indices).sum())
        if identical > most and not any(np.isin(indices[0], used).any() for used in taken):
            best, most = (index, indices), identical
    return best


def _plainly_differ(first: Strand, second: Strand) -> bool:
    """Spares a pool of a thousand designs its half a million alignments."""
    a, b = first.sequence, second.sequence
    if has_placeholder_sequence(a) and len(a) != len(b):
        return True
    if first.breaks or second.breaks or UNKNOWN in a + b or a in b or b in a:
        return False
    overlaps = ((x[x.find(y[: 2 * WORD]) :], y) for x, y in ((a, b), (b, a)) if y[: 2 * WORD] in x)
    return not any(whole.startswith(end) for end, whole in overlaps)


def _agreeing(first: Strand, second: Strand, indices: Indices) -> NDArray[np.bool_]:
    own, other = np.array(list(first.sequence)), np.array(list(second.sequence))
    own, other = own[indices[0]], other[indices[1]]
    return (own == other) | (own == UNKNOWN) | (other == UNKNOWN)


@lru_cache(maxsize=1024)
def _match(home: Strand, strand: Strand, exact: bool) -> Indices | None:
    """The alignment, unless these are different proteins."""
    if words(home.sequence).isdisjoint(words(strand.sequence)):
        return None
    indices = align_strands(home, strand)
    same = _agreeing(home, strand, indices)
    shorter = min(len(home.sequence), len(strand.sequence))
    if same.sum() < max(
        (1 if exact else IDENTITY) * len(same), min(SHORTEST_OVERLAP, 0.8 * shorter)
    ):
        return None
    for own, other, breaks in ((*indices, home.breaks), (*indices[::-1], strand.breaks)):
        # A chain that is bonded across what it lacks has a deletion, not a gap.
        skips = own[:-1][(np.diff(other) > 1) & (np.diff(own) == 1)]
        if exact and not np.isin(skips, breaks).all():
            return None
    return indices
