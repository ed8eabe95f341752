"""The atoms of a protein and its surroundings as one flat list."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ..amino_acids import SLOT_ELEMENTS, type_indices
from ..molecule.environment import METAL, NO_MATES, Mates
from ..molecule.protein import Protein


class AtomList(NamedTuple):
    """Heavy atoms (n): the protein's own come first, then the environment's, then the mates'.

    `residue` and `slot` say what each is, or is a copy of; where `residue` is -1, `slot` is a row
    of the environment.
    """

    xyz: NDArray[np.float32]
    residue: NDArray[np.int64]
    slot: NDArray[np.int64]
    element: NDArray[np.str_]
    altloc: NDArray[np.str_]
    metal: NDArray[np.bool_]
    mate: NDArray[np.bool_]
    own: NDArray[np.bool_]  # those of the protein's residues
    tree: cKDTree


def slot_altlocs(protein: Protein) -> NDArray[np.str_]:
    """(L, 14): the conformer that each atom was taken from; "" where it has only one."""
    return np.concatenate(
        [
            np.zeros(chain.xyz.shape[:2], "U1") if chain.altlocs is None else chain.altlocs
            for chain in protein.chains
        ]
    )


def list_atoms(protein: Protein, mates: Mates = NO_MATES) -> AtomList:
    slots, environment = protein.xyz, protein.environment
    owners, places = np.nonzero(~np.isnan(slots[..., 0]))
    others = np.arange(len(environment.xyz))
    xyz = np.concatenate([slots[owners, places], environment.xyz, mates.xyz])
    residue = np.concatenate([owners, np.full(len(others), -1), mates.residue])
    slot = np.concatenate([places, others, mates.slot])
    inside = residue >= 0
    element, metal = np.zeros(len(xyz), "U2"), np.zeros(len(xyz), bool)
    element[inside] = SLOT_ELEMENTS[type_indices(protein.sequence)[residue[inside]], slot[inside]]
    element[~inside] = environment.elements[slot[~inside]]
    metal[~inside] = environment.kinds[slot[~inside]] == METAL
    altloc = np.zeros(len(xyz), "U1")
    altloc[inside] = slot_altlocs(protein)[residue[inside], slot[inside]]
    if environment.altlocs is not None:
        altloc[~inside] = environment.altlocs[slot[~inside]]
    mate = np.arange(len(xyz)) >= len(xyz) - len(mates.xyz)
    tree = cKDTree(xyz, balanced_tree=False)
    return AtomList(xyz, residue, slot, element, altloc, metal, mate, inside & ~mate, tree)
