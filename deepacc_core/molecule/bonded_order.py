"""Residues in the order of their peptide bonds, whatever order a file lists them in.

PyMOL saves residues sorted by number, and insertion codes often run against the chain.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import C, N
from .geometry import Floats, length, peptide_bonds

TRUE_PEPTIDE_BOND = 1.6  # Å; stricter than elsewhere, since this overrules the file


def bonded_order(xyz: Floats) -> NDArray[np.int64]:
    """The indices of a chain's `xyz`, with each stretch moved behind the one it is bonded to."""
    stretches = np.split(np.arange(len(xyz)), np.flatnonzero(~peptide_bonds(xyz)) + 1)
    starts = xyz[[stretch[0] for stretch in stretches], N]
    following = {}
    for index, stretch in enumerate(stretches):
        gaps = length(starts - xyz[stretch[-1], C])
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
