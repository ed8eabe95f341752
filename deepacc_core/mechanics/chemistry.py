"""The bonds and types of heavy atoms and amide hydrogens."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from ..amino_acids import ATOM_NAMES, ATOM_SLOTS, CA, CB, SIDE_CHAIN_BONDS, C, N
from ..molecule.geometry import unit
from .kernels import Array

H = ATOM_SLOTS  # the amide hydrogen's slot, after the heavy atoms
SLOTS = H + 1
BEAD = CB + 1  # in a coarse model this slot stands for the whole side chain
SG = ATOM_NAMES["C"].index("SG")

KINDS = 19
(
    ALIPHATIC, METHYL, AROMATIC, CARBONYL, SULFUR, THIOL,
    AMIDE_N, AMIDE_H, AMINE, GUANIDINIUM, AMMONIUM, IMIDAZOLE, HYDROXYL, CARBONYL_O, CARBOXYLATE,
    METAL, WATER, APOLAR_BEAD, POLAR_BEAD,
) = range(KINDS)  # fmt: skip
ABSENT = -1

_METHYLS = "ACB ICG2 ICD1 LCD1 LCD2 MCE TCG2 VCG1 VCG2".split()
_NITROGENS = {"H": IMIDAZOLE, "K": AMMONIUM, "R": GUANIDINIUM}


def _kind(code: str, name: str) -> int:
    if name == "C" or code + name in ("DCG", "ECD", "NCG", "QCD", "RCZ"):
        return CARBONYL
    if name[0] == "C":
        ring = code in "FHWY" and name not in ("CA", "CB")
        return AROMATIC if ring else METHYL if code + name in _METHYLS else ALIPHATIC
    if name[0] == "O":
        plain = name == "O" or code in "NQ"
        return CARBONYL_O if plain else CARBOXYLATE if code in "DE" else HYDROXYL
    if name[0] == "N":
        return AMIDE_N if name == "N" else _NITROGENS.get(code, AMINE)
    return AMIDE_H if name == "H" else THIOL if code == "C" else SULFUR


# Indexed by residue type, then by slot.
ATOM_KINDS = np.full((len(ATOM_NAMES), SLOTS), ABSENT)
BONDS = np.zeros((len(ATOM_NAMES), SLOTS, SLOTS), bool)
for _type, (_code, _names) in enumerate(ATOM_NAMES.items()):
    _slots = {name: slot for slot, name in enumerate(_names)} | ({} if _code == "P" else {"H": H})
    for _name, _slot in _slots.items():
        ATOM_KINDS[_type, _slot] = _kind(_code, _name)
    for _path in f"H-N-CA-C-O CA-CB {SIDE_CHAIN_BONDS.get(_code, '')}".split():
        _chain = [_slots[name] for name in _path.split("-") if name in _slots]
        BONDS[_type, _chain[:-1], _chain[1:]] = BONDS[_type, _chain[1:], _chain[:-1]] = True
BOND_COUNTS = np.nan_to_num([shortest_path(bonds) for bonds in BONDS], posinf=99).astype(np.int64)
PARENTS = BONDS.argmax(2)  # the bonded atom on the way to N; N's own is CA


class AtomTypes(NamedTuple):
    """For each atom: its kind, the atom that it points away from, and its residue's number.

    Atoms of one residue do not feel each other.
    """

    kinds: Array
    parents: Array
    residues: Array


def atom_types(types: Array, residues: Array | None = None) -> AtomTypes:
    """The types of each residue's SLOTS atoms. `residues` numbers them, or else from 0."""
    order = np.arange(len(types))
    return AtomTypes(
        kinds=ATOM_KINDS[types].ravel(),
        parents=(PARENTS[types] + SLOTS * order[:, None]).ravel(),
        residues=np.repeat(order if residues is None else residues, SLOTS),
    )


def with_hydrogens(xyz: Array) -> Array:
    """A chain's atoms (L, slots, 3) as (L, SLOTS, 3): amide hydrogens added, 0 where absent."""
    full = np.zeros((len(xyz), SLOTS, 3))
    full[:, : xyz.shape[1]] = xyz
    inward = unit(xyz[:, CA] - xyz[:, C])  # after a break, as if the chain were extended
    bonds = xyz[1:, N] - xyz[:-1, C]
    joined = np.square(bonds).sum(1) < 9
    inward[1:][joined] = unit(bonds[joined])
    full[:, H] = xyz[:, N] + unit(unit(xyz[:, N] - xyz[:, CA]) + inward)
    return np.nan_to_num(full)
