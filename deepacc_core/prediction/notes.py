"""What a user should be told about an input, beside its scores."""

from __future__ import annotations

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import SLOT_ELEMENTS, C, N, type_indices
from ..molecule.geometry import Floats
from ..molecule.neighbours import close_pairs
from ..molecule.protein import Chain, Protein
from .parts import InterfacePrediction

OVERLAP = 2.2  # Å between heavy atoms
FEWEST_CLASHES, MOST_NAMED = 3, 4


def _unbondable_atoms(chain: Chain) -> tuple[Floats, NDArray[np.intp]]:
    """Coordinates and residues. Sulfur and the termini may be bonded to another chain."""
    counted = ~np.isnan(chain.xyz[..., 0]) & (SLOT_ELEMENTS[type_indices(chain.sequence)] != "S")
    counted[0, N] = counted[-1, C] = False
    return chain.xyz[counted], np.nonzero(counted)[0]


def clash_notes(protein: Protein, interfaces: tuple[InterfacePrediction, ...]) -> list[str]:
    """One line for each pair of chains that overlap, naming the residues that do so most."""
    notes = []
    involved = {index for interface in interfaces for index in interface.chains}
    atoms = {index: _unbondable_atoms(protein.chains[index]) for index in involved}
    for interface in interfaces:
        chains = [protein.chains[index] for index in interface.chains]
        (own, own_residue), (other, other_residue) = (atoms[index] for index in interface.chains)
        first, second, _ = close_pairs(own, other, OVERLAP)
        if len(first) < FEWEST_CLASHES:
            continue
        worst = Counter(zip(own_residue[first], other_residue[second], strict=True))
        named = ", ".join(
            f"{chains[0].residues[i].label} with {chains[1].residues[j].label}"
            for (i, j), _ in worst.most_common(MOST_NAMED)
        )
        ids = " and ".join(repr(chain.residues[0].chain) for chain in chains)
        more = ", ..." * (len(worst) > MOST_NAMED)
        notes.append(
            f"chains {ids} clash: {len(first)} atom pairs under {OVERLAP} Å ({named}{more})"
        )
    return notes
