"""A molecular-replacement search model, as in Hiranuma et al. 2021."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..atoms import AtomTable, protein_atoms
from ..molecule.neighbours import close_pairs
from ..molecule.protein import Protein, consecutive_slices

CONTACT = 4.5  # Å between heavy atoms
SEPARATION = 7  # nearer in the chain, residues touch even in a loose helix
SMALLEST_CORE = 20
LARGEST_B_FACTOR = 999.99  # all that the PDB column holds


def position_error(lddt: NDArray[np.floating]) -> NDArray[np.float64]:
    """The paper's estimate, in Å, of how far a residue with this lDDT is from its true place."""
    return 1.5 * np.exp(4 * (0.7 - lddt.astype(np.float64)))


def search_model(protein: Protein, lddt: NDArray[np.float32]) -> AtomTable:
    """The protein's heavy atoms without loose termini, with B = 8π²u²/3."""
    b_factors = np.minimum(8 * np.pi**2 * position_error(lddt) ** 2 / 3, LARGEST_B_FACTOR)
    xyz = protein.xyz
    present = ~np.isnan(xyz[..., 0])
    owner = np.nonzero(present)[0]
    kept = _between_first_and_last_contact(protein, xyz[present], owner)
    return protein_atoms(protein, b_factors).take(kept[owner])


def _between_first_and_last_contact(
    protein: Protein, points: NDArray[np.float32], owner: NDArray[np.int64]
) -> NDArray[np.bool_]:
    chain_of = protein.chain_index
    first, second = (owner[rows] for rows in close_pairs(points, points, CONTACT)[:2])
    remote = (np.abs(first - second) >= SEPARATION) | (chain_of[first] != chain_of[second])
    kept = np.zeros(len(chain_of), bool)
    kept[first[remote]] = kept[second[remote]] = True
    for chain in consecutive_slices(map(len, protein.chains)):
        touching = np.flatnonzero(kept[chain])
        core = slice(touching[0], touching[-1] + 1) if touching.size else slice(None)
        kept[chain][core] = True
    # A lone helix or peptide has no core for its ends to be loose from.
    return kept | (kept.sum() < SMALLEST_CORE)
