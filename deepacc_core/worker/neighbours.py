"""What each residue touches outside its own chain. The network sees none of it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..atoms import Assembly, AtomTable
from ..molecule.residue_names import NUCLEOTIDES, WATERS

CONTACT_DISTANCE = 4.0  # Å, between heavy atoms
COORDINATION_DISTANCE = 3.0  # Å, to a metal
_METALS = "LI NA K RB CS MG CA SR BA AL V CR MN FE CO NI CU ZN MO RU AG CD W PT AU HG PB LA GD YB"
_NOT_THERE = WATERS | {"DUM"}  # membrane planes come as dummy atoms


def unseen_neighbours(atoms: AtomTable, assembly: Assembly) -> dict[str, NDArray[np.bool_]]:
    """For "ligand", "metal" and "chain", which residues touch one. Nucleic acids are chains."""
    protein, residue_of_atom, slot_of_atom = assembly
    chain_of_residue = np.repeat(np.arange(len(protein.chains)), list(map(len, protein.chains)))
    elements = np.char.upper(np.asarray(atoms.element or [""] * len(atoms)))
    own = np.flatnonzero(slot_of_atom >= 0)
    tree = KDTree(atoms.xyz[own])

    def touching(others: NDArray[np.bool_], distance: float) -> NDArray[np.bool_]:
        near = KDTree(atoms.xyz[others]).query(tree.data, distance_upper_bound=distance)[0]
        return _marked(residue_of_atom[own[np.isfinite(near)]], len(chain_of_residue))

    foreign = (residue_of_atom < 0) & np.isfinite(atoms.xyz).all(1)
    foreign &= ~np.isin(elements, ["H", "D"]) & ~np.isin(atoms.residue_name, list(_NOT_THERE))
    metal = foreign & np.isin(elements, _METALS.split())
    nucleic = foreign & np.isin(atoms.residue_name, list(NUCLEOTIDES))

    pairs = residue_of_atom[own[tree.query_pairs(CONTACT_DISTANCE, output_type="ndarray")]]
    between_chains = pairs[chain_of_residue[pairs[:, 0]] != chain_of_residue[pairs[:, 1]]]
    return {
        "ligand": touching(foreign & ~metal & ~nucleic, CONTACT_DISTANCE),
        "metal": touching(metal, COORDINATION_DISTANCE),
        "chain": touching(nucleic, CONTACT_DISTANCE)
        | _marked(between_chains, len(chain_of_residue)),
    }


def _marked(indices: NDArray[np.int64], size: int) -> NDArray[np.bool_]:
    return np.bincount(indices.ravel(), minlength=size) > 0
