"""Which protein a pool models, and where each model's residues lie on it. Numbering is not read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import ALPHABET, UNKNOWN
from ..comparison.alignment import Indices, align
from ..errors import DeepaccError
from ..molecule.protein import consecutive_slices
from ..support.files import PathLike
from ..support.limits import check_size
from .outline import Strand

IDENTITY = 0.9  # point mutants are the same protein; homologues are not
SHORTEST_OVERLAP = 30
WORD = 5
Strands = tuple[Strand, ...]


@dataclass(frozen=True)
class Target:
    strands: Strands

    @property
    def sequences(self) -> tuple[str, ...]:
        return tuple(strand.sequence for strand in self.strands)

    @property
    def chains(self) -> tuple[slice, ...]:
        return consecutive_slices(map(len, self.sequences))

    def __len__(self) -> int:
        return self.chains[-1].stop

    def place(self, model: Strands) -> NDArray[np.int32]:
        """Each of the model's residues' position among the target's, or -1."""
        placed: list[list[Strand]] = [[] for _ in self.strands]
        starts = [chain.start for chain in self.chains]
        places = [np.full(len(strand.sequence), -1, np.int32) for strand in model]
        for strand, positions in zip(model, places, strict=True):
            if found := _best_home(self.strands, placed, strand):
                home, (theirs, own) = found
                placed[home].append(strand)
                positions[own] = starts[home] + theirs
        return np.concatenate(places)


def stated_target(sequence: PathLike) -> Target:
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
    return Target(tuple(map(Strand, known)))


@dataclass(eq=False)
class _Candidate:
    """All residues seen so far of one chain, and the kinds of model that have it."""

    strand: Strand
    kinds: set[Strands] = field(default_factory=set)


def common_target(models: Iterable[Strands]) -> Target:
    """The chain that most models have, and those that half of them have beside it.

    Each holds every residue that any model gives it.
    """
    counts = Counter(models)
    candidates: list[_Candidate] = []
    for kind in sorted(counts, key=lambda kind: (-max(len(s.sequence) for s in kind), kind)):
        placed: list[list[Strand]] = [[] for _ in candidates]
        for strand in kind:
            if found := _best_home([c.strand for c in candidates], placed, strand):
                home, indices = found
                candidates[home].strand = _merged(candidates[home].strand, strand, indices)
            else:
                home = len(candidates)
                candidates.append(_Candidate(strand))
                placed.append([])
            placed[home].append(strand)
            candidates[home].kinds.add(kind)

    def votes(kinds: set[Strands]) -> int:
        return sum(counts[kind] for kind in kinds)

    main = max((candidate.kinds for candidate in candidates), key=votes)
    return Target(tuple(c.strand for c in candidates if 2 * votes(c.kinds & main) >= votes(main)))


def _best_home(
    homes: Sequence[Strand], placed: list[list[Strand]], strand: Strand
) -> tuple[int, Indices] | None:
    """The most alike of the homes that the model's earlier strands leave room in."""
    best, most = None, 0
    for index, (home, earlier) in enumerate(zip(homes, placed, strict=True)):
        if _words(home.sequence).isdisjoint(_words(strand.sequence)):
            continue
        identical, indices = _match(home, strand)
        if identical > most and not any(
            np.isin(indices[0], _match(home, other)[1][0]).any() for other in earlier
        ):
            best, most = (index, indices), identical
    return best


@lru_cache(maxsize=2048)
def _words(sequence: str) -> frozenset[str]:
    """Stretches that two chains of one protein are sure to share some of."""
    return frozenset(sequence[start : start + WORD] for start in range(len(sequence) - WORD + 1))


@lru_cache(maxsize=1024)
def _match(home: Strand, strand: Strand) -> tuple[int, Indices]:
    """How many residues are identical, or 0 if these are different proteins; and the alignment."""
    indices = align(home.sequence, strand.sequence, home.breaks, strand.breaks)
    pairs = [(home.sequence[i], strand.sequence[j]) for i, j in zip(*indices, strict=True)]
    identical = sum(a == b or UNKNOWN in (a, b) for a, b in pairs)
    shorter = min(len(home.sequence), len(strand.sequence))
    needed = max(IDENTITY * len(pairs), min(SHORTEST_OVERLAP, 0.8 * shorter))
    return (identical if identical >= needed else 0), indices


def _merged(home: Strand, strand: Strand, indices: Indices) -> Strand:
    """The home, with the residues that only the strand has put in their places."""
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
