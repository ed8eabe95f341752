"""Residues in the order of their peptide bonds, whatever order a file lists them in.

PyMOL saves residues sorted by number, and insertion codes often run against the chain.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import C, N
from ..prediction import ChainPrediction, Maps
from .geometry import length, peptide_bonds
from .protein import Chain

TRUE_PEPTIDE_BOND = 1.6  # Å; stricter than elsewhere, since this overrules the file


def bonded_order(chain: Chain) -> NDArray[np.int64]:
    """The residues' indices, with each stretch of the file moved behind the one it is bonded to."""
    stretches = np.split(np.arange(len(chain)), np.flatnonzero(~peptide_bonds(chain.xyz)) + 1)
    starts = chain.xyz[[stretch[0] for stretch in stretches], N]
    following = {}
    for index, stretch in enumerate(stretches):
        gaps = length(starts - chain.xyz[stretch[-1], C])
        if gaps.min() < TRUE_PEPTIDE_BOND:
            following[index] = int(gaps.argmin())
    continued = set(following.values())
    order: dict[int, None] = {}
    # Stretches that continue another come last, which matters only if they form a ring.
    for index in sorted(range(len(stretches)), key=continued.__contains__):
        while index not in order:
            order[index] = None
            index = following.get(index, index)
    return np.concatenate([stretches[index] for index in order])


def reordered_chain(chain: Chain, order: NDArray[np.int64]) -> Chain:
    sequence = "".join(chain.sequence[index] for index in order)
    return Chain(tuple(chain.residues[index] for index in order), sequence, chain.xyz[order])


def reordered_prediction(found: ChainPrediction, order: NDArray[np.int64]) -> ChainPrediction:
    if (order[1:] > order[:-1]).all():  # the usual case, and the maps are large
        return found
    rows = order[:, None]
    residues = tuple(found.residues[index] for index in order)
    maps = Maps((found.estogram[:, rows, order], found.mask[rows, order]))
    return ChainPrediction(residues, found.lddt[order], maps)
