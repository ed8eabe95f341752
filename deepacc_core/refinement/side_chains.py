"""Side chains at little cost: rough ones for the network to see, and their atoms' names."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..amino_acids import ATOM_NAMES, ATOM_SLOTS, CA, CB, UNKNOWN, C, N, O, type_indices
from ..mechanics.chemistry import pair_table
from ..mechanics.kernels import Array
from ..mechanics.packing import pack
from ..molecule.geometry import dihedral, length, peptide_bonds, unit
from ..molecule.protein import virtual_beta_carbons
from .tables import tables

PACKING_REACH = 13.0  # Å between Cα atoms
MISPLACED_BETA = 0.7  # Å from ideal; an inverted Cα is 2.4 Å out

# The three atoms that lead to a symmetric group, then its pairs of equivalent atoms.
_SYMMETRIC = {
    "D": "CA CB CG OD1 OD2",
    "E": "CB CG CD OE1 OE2",
    "F": "CA CB CG CD1 CD2 CE1 CE2",
    "Y": "CA CB CG CD1 CD2 CE1 CE2",
    "R": "CD NE CZ NH1 NH2",
}
_SYMMETRIC_SLOTS = {
    code: [ATOM_NAMES[code].index(name) for name in names.split()]
    for code, names in _SYMMETRIC.items()
}


def present_slots(sequence: str) -> NDArray[np.bool_]:
    """Which of the 14 slots each residue has an atom for."""
    return np.arange(ATOM_SLOTS) < np.array([len(ATOM_NAMES[code]) for code in sequence])[:, None]


def interchangeable_slots(sequence: str) -> NDArray[np.bool_]:
    """The atoms that a half turn of their group swaps with an equal one."""
    marked = np.zeros((len(sequence), ATOM_SLOTS), bool)
    for index, code in enumerate(sequence):
        marked[index, _SYMMETRIC_SLOTS.get(code, [])[3:]] = True
    return marked


def conventionally_named(sequence: str, xyz: Array, residues: NDArray[np.bool_]) -> Array:
    """IUPAC's rule for equivalent atoms: number 1 is the one at a torsion within ±90°."""
    xyz, codes = xyz.copy(), np.array(list(sequence))
    for code, slots in _SYMMETRIC_SLOTS.items():
        rows = np.flatnonzero(residues & (codes == code))
        rows = rows[np.cos(dihedral(*(xyz[rows, slot] for slot in slots[:4]))) < 0, None]
        ones, twos = slots[3::2], slots[4::2]
        xyz[rows, ones + twos] = xyz[rows, twos + ones]
    return xyz


@cache
def _soft_energies() -> Array:
    return pair_table(repulsion=0.12)


def roughly_packed(
    sequence: str, xyz: Array, residues: NDArray[np.bool_], random: np.random.Generator
) -> Array:
    """New side chains for these residues, in hundredths of a second. The others stay."""
    near = cdist(xyz[:, CA], xyz[residues, CA]).min(1) < PACKING_REACH
    types = type_indices(sequence.replace(UNKNOWN, "G"))[near]
    present = xyz[near].astype(np.float64)
    present[residues[near], CB:] = np.nan
    packed = pack(types, present, tables().rotamers, _soft_energies(), random, present)
    xyz = xyz.copy()
    xyz[residues, CB:] = packed[residues[near], CB:]
    return xyz


def completed(sequence: str, xyz: Array, moving: NDArray[np.bool_]) -> Array:
    """With missing atoms built, and with new side chains where a moving Cα is inverted."""
    xyz = xyz.copy()
    inward = unit(xyz[:, CA] - xyz[:, C])
    onward = unit(xyz[:, CA] - xyz[:, N])  # at a chain's end, as if extended
    joined = np.flatnonzero(peptide_bonds(xyz))
    onward[joined] = unit(xyz[joined + 1, N] - xyz[joined, C])
    bare = np.isnan(xyz[:, O, 0])
    xyz[bare, O] = (xyz[:, C] - 1.23 * unit(inward + onward))[bare]

    partial = (np.isnan(xyz[..., 0]) & present_slots(sequence)).any(1)
    partial |= moving & (length(xyz[:, CB] - virtual_beta_carbons(xyz)) > MISPLACED_BETA)
    partial &= [code != UNKNOWN for code in sequence]
    if partial.any():
        xyz = roughly_packed(sequence, xyz, partial, np.random.default_rng(0))
    return xyz
