"""Other determinations of an experimental structure's chains, which stand for their truth.

Where two crystals of a protein, or two copies in one crystal, disagree, neither can be relied on.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...amino_acids import CA, UNKNOWN
from ...comparison.alignment import align
from ...comparison.superposition import core_motion
from ...features.inputs import NetworkInput
from ...molecule.geometry import Floats, length
from .prepared import Labelled, PreparedData
from .sampling import Example, Replicate
from .targets import Target

WORD, SHARED_WORDS = 12, 0.5  # residues; the share of a chain's words that a replicate must have
SHORTEST = 36  # residues
COARSER_BY = 0.4  # Å of resolution, past which a difference is more likely the replicate's error
# A hinge that has swung is no error, and a copy by exact symmetry is no evidence.
AGREEING_SHARE, AGREEING, IDENTICAL = 0.8, 2.0, 0.04  # of the residues; Å; Å
TRIES = 3


class _Chain(NamedTuple):
    target: Target
    number: int
    sequence: str


def find_replicates(data: PreparedData, targets: Iterable[Target]) -> dict[Target, list[Replicate]]:
    """For each native that has any, the chains among them all that repeat one of its own."""
    structures = {t: _native(data, t) for t in targets if t.native}
    chains = [
        _Chain(target, number, structure.take(part).sequence)
        for target, structure in structures.items()
        for number, part in enumerate(structure.chain_slices)
        if part.stop - part.start >= SHORTEST
    ]
    owners: dict[str, set[_Chain]] = defaultdict(set)
    for chain in chains:
        for word in _words(chain.sequence, WORD):
            owners[word].add(chain)
    found: dict[Target, list[Replicate]] = defaultdict(list)
    for other in chains:
        shared = Counter(c for word in _words(other.sequence, 1) for c in owners.get(word, ()))
        for chain, count in shared.items():
            same = chain != other and count > SHARED_WORDS * len(chain.sequence) / WORD
            if same and other.target.resolution <= chain.target.resolution + COARSER_BY:
                found[chain.target].append(Replicate(chain.number, other.target, other.number))
    return dict(found)


def _native(data: PreparedData, target: Target) -> NetworkInput:
    assert target.native
    return data.labelled(Example(target, target.native)).structure


def _words(sequence: str, step: int) -> set[str]:
    words = (sequence[at : at + WORD] for at in range(0, len(sequence) - WORD + 1, step))
    return {word for word in words if UNKNOWN not in word}


def with_replicates_as_truth(
    labelled: Labelled, example: Example, data: PreparedData, random: np.random.Generator
) -> Labelled:
    """Each chain's truth becomes one of its replicates, laid on it, if one is fit for that."""
    structure, truth = labelled.structure, labelled.truth.copy()
    read, repeated = {example.target: structure}, np.zeros(len(structure), bool)
    for number, part in enumerate(structure.chain_slices):
        own = [each for each in example.replicates if each.of_chain == number]
        for index in random.permutation(len(own))[:TRIES]:
            _, target, chain = own[index]
            other = read[target] = read.get(target) or _native(data, target)
            laid = _laid_on(structure.take(part), other.take(other.chain_slices[chain]))
            if laid is not None:
                truth[part], repeated[part] = laid, True
                break
    return replace(labelled, truth=truth, repeated=repeated)


def _laid_on(chain: NetworkInput, replicate: NetworkInput) -> Floats | None:
    """The replicate's atoms for each residue, NaN where it has none; None if it is of no use."""
    rows, matches = align(chain.sequence, replicate.sequence)
    alike = chain.types[rows] == replicate.types[matches]
    xyz = np.full_like(chain.xyz, np.nan)
    xyz[rows[alike]] = replicate.xyz[matches[alike]]
    motion = core_motion(xyz[:, CA], chain.xyz[:, CA])
    xyz = (xyz @ motion[:3, :3].T + motion[:3, 3]).astype(np.float32)
    apart = length(xyz[:, CA] - chain.xyz[:, CA])
    useful = (apart < AGREEING).mean() > AGREEING_SHARE and np.nanmedian(apart) > IDENTICAL
    return xyz if useful else None
