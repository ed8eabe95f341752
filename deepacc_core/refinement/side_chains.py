"""Side chains at little cost: for residues that lack them, or have a new backbone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..amino_acids import CA, CB, HAS_SLOT, UNKNOWN, C, N, O, type_indices
from ..mechanics.chemistry import SLOTS, H
from ..mechanics.kernels import Array
from ..mechanics.packing import SIDE_CHAIN, Rotamers, choose_rotamers, library_rotamers
from ..mechanics.potentials import CellList, Potential
from ..molecule.geometry import backbone_torsions, length, peptide_bonds, unit
from ..molecule.protein import virtual_beta_carbons
from .surroundings import Mask, atoms_of, chain_atoms, nearest_distances
from .tables import force_field, tables

PACKING_TOLERANCE = 0.3  # Å by which a library's rotamer may miss the true one
PACKING_REACH = 13.0  # Å from a Cα
MISPLACED_BETA = 0.7  # Å from ideal; an inverted Cα is 2.4 Å out
PRESENT_BONUS = 1.0  # below the library's best rotamer


def candidate_rotamers(sequence: str, xyz: Array, residues: Array, present: Mask) -> Rotamers:
    """The library's rotamers of these residues; and, with a lead, those `present` in `xyz`."""
    types, phi_psi = type_indices(sequence), backbone_torsions(xyz)[residues, :2]
    library = library_rotamers(residues, types[residues], xyz[residues], phi_psi, tables().rotamers)
    known = present[residues]
    own = np.zeros((known.sum(), SLOTS, 3))
    own[:, :H] = np.nan_to_num(xyz[residues[known]])
    priors = np.minimum.reduceat(library.priors, library.first[:-1])[known] - PRESENT_BONUS
    return library.joined(Rotamers(residues[known], types[residues[known]], own, priors, priors))


def repacked(
    sequence: str,
    xyz: Array,
    residues: Mask,
    present: Mask,
    potentials: Sequence[Potential],
    random: np.random.Generator,
) -> Array:
    """Return `xyz` with these residues' side chains chosen anew; see `candidate_rotamers`."""
    if not residues.any():
        return xyz
    xyz, rows = xyz.copy(), np.flatnonzero(residues)
    rotamers = candidate_rotamers(sequence, xyz, rows, present)
    bare = rows[~present[rows]]
    xyz[bare, CB] = virtual_beta_carbons(xyz[bare])
    fixed = chain_atoms(sequence, xyz, ~(residues[:, None] & SIDE_CHAIN))
    fixed = fixed.take(np.isfinite(nearest_distances(fixed.xyz, xyz[rows, CA], PACKING_REACH)))
    field = force_field(PACKING_TOLERANCE)
    rotamers = rotamers.within([CellList(fixed, edge=3.0).potential(field), *potentials]).pruned()
    xyz[rows, CB + 1 :] = rotamers.xyz[choose_rotamers(rotamers, field, random), CB + 1 : H]
    xyz[rows] = np.where(HAS_SLOT[type_indices(sequence)[rows], :, None], xyz[rows], np.nan)
    return xyz


def roughly_packed(sequence: str, xyz: Array, residues: Mask, random: np.random.Generator) -> Array:
    """Return `xyz` with new side chains for these residues, which owe nothing to the old ones."""
    known = residues & [code != UNKNOWN for code in sequence]
    return repacked(sequence, xyz, known, ~known, [], random)


def incomplete_residues(sequence: str, xyz: Array, moving: Mask) -> Mask:
    """Those that are there but lack a side-chain atom, and moving ones whose Cα is inverted."""
    lacking = (np.isnan(xyz[..., 0]) & HAS_SLOT[type_indices(sequence)])[:, CB:].any(1)
    inverted = length(xyz[:, CB] - virtual_beta_carbons(xyz)) > MISPLACED_BETA
    return (lacking | (moving & inverted)) & ~np.isnan(xyz[:, CA, 0])


def with_oxygens(xyz: Array) -> Array:
    """Return `xyz` with the carbonyl oxygens that it lacks."""
    inward = unit(xyz[:, CA] - xyz[:, C])
    onward = unit(xyz[:, CA] - xyz[:, N])  # at a chain's end, as if extended
    joined = np.flatnonzero(peptide_bonds(xyz))
    onward[joined] = unit(xyz[joined + 1, N] - xyz[joined, C])
    xyz, bare = xyz.copy(), np.isnan(xyz[:, O, 0])
    xyz[bare, O] = (xyz[:, C] - 1.23 * unit(inward + onward))[bare]
    return xyz


def touched_side_chains(xyz: Array, by: Mask, reach: float) -> Mask:
    """The residues with an atom beyond Cβ within `reach` Å of an atom of the residues `by`."""
    return nearest_distances(xyz[:, CB + 1 :], atoms_of(xyz[by]), reach).min(1) < reach
