"""Bonds, atom types and a tabulated pair energy for heavy atoms and amide hydrogens."""

from __future__ import annotations

import numpy as np
from scipy.sparse.csgraph import shortest_path

from ..amino_acids import ATOM_NAMES, ATOM_SLOTS
from .kernels import Array

H = ATOM_SLOTS  # the amide hydrogen's slot, after the heavy atoms
SLOTS = H + 1
CUTOFF = 6.0
TABLE_STEP = 0.1  # Å²: the table is indexed by squared distance

# Paths of bonds beyond Cβ. A ring's path returns to an atom already named.
_SIDE_CHAINS = {
    "C": "CB-SG", "D": "CB-CG-OD1 CG-OD2", "E": "CB-CG-CD-OE1 CD-OE2",
    "F": "CB-CG-CD1-CE1-CZ CG-CD2-CE2-CZ", "H": "CB-CG-ND1-CE1 CG-CD2-NE2-CE1",
    "I": "CB-CG1-CD1 CB-CG2", "K": "CB-CG-CD-CE-NZ", "L": "CB-CG-CD1 CG-CD2", "M": "CB-CG-SD-CE",
    "N": "CB-CG-OD1 CG-ND2", "P": "CB-CG-CD-N", "Q": "CB-CG-CD-OE1 CD-NE2",
    "R": "CB-CG-CD-NE-CZ-NH1 CZ-NH2", "S": "CB-OG", "T": "CB-OG1 CB-CG2", "V": "CB-CG1 CB-CG2",
    "W": "CB-CG-CD1-NE1-CE2-CZ2-CH2 CG-CD2-CE2 CD2-CE3-CZ3-CH2",
    "Y": "CB-CG-CD1-CE1-CZ-OH CG-CD2-CE2-CZ",
}  # fmt: skip

ALIPHATIC, AROMATIC, CARBONYL, DONOR, ACCEPTOR, HYDROXYL, SULFUR, AMIDE_N, AMIDE_H = range(9)
_RADII = np.array([2.02, 1.9, 1.75, 1.68, 1.52, 1.58, 1.92, 1.65, 0.9])
_APOLAR = np.array([1, 1, 0.3, 0, 0, 0, 1, 0.2, 0])


def _atom_type(code: str, name: str) -> int:
    if name == "C" or code + name in ("DCG", "ECD", "NCG", "QCD", "RCZ"):
        return CARBONYL
    if name[0] == "C":
        return AROMATIC if code in "FHWY" and name not in ("CA", "CB") else ALIPHATIC
    if name[0] == "O":
        return HYDROXYL if code in "STY" and name != "O" else ACCEPTOR
    if name[0] == "N":
        return AMIDE_N if name == "N" else HYDROXYL if code == "H" else DONOR
    return SULFUR


ATOM_TYPES = np.full((len(ATOM_NAMES), SLOTS), -1)
BONDS = np.zeros((len(ATOM_NAMES), SLOTS, SLOTS), bool)
for _type, (_code, _names) in enumerate(ATOM_NAMES.items()):
    _slots = {name: slot for slot, name in enumerate(_names)} | ({} if _code == "P" else {"H": H})
    for _name, _slot in _slots.items():
        ATOM_TYPES[_type, _slot] = AMIDE_H if _slot == H else _atom_type(_code, _name)
    for _path in f"H-N-CA-C-O CA-CB {_SIDE_CHAINS.get(_code, '')}".split():
        _chain = [_slots[name] for name in _path.split("-") if name in _slots]
        BONDS[_type, _chain[:-1], _chain[1:]] = BONDS[_type, _chain[1:], _chain[:-1]] = True
BOND_COUNTS = np.nan_to_num([shortest_path(bonds) for bonds in BONDS], posinf=99).astype(np.int64)


def pair_table(repulsion: float = 1.0, radius_scale: float = 1.0, polar: float = 1.0) -> Array:
    """(type, type, step, 2): the energy, and its rise to the next step.

    Lennard-Jones with a capped wall, deepest between apolar atoms as a stand-in for solvent.
    A hydrogen bond is a well at a shorter distance; the walls of the atoms around keep it straight.
    """
    closest = (_RADII[:, None] + _RADII) * radius_scale
    depth = 0.025 + 0.085 * np.outer(_APOLAR, _APOLAR)
    bond = np.zeros_like(depth)
    for first, second, distance, strength in (
        (DONOR, ACCEPTOR, 2.9, 0.6), (DONOR, HYDROXYL, 2.95, 0.35),
        (HYDROXYL, ACCEPTOR, 2.72, 0.6), (HYDROXYL, HYDROXYL, 2.8, 0.35),
        (AMIDE_H, ACCEPTOR, 1.9, 1.3), (AMIDE_H, HYDROXYL, 2.05, 0.6),
        (AMIDE_N, ACCEPTOR, 3.0, 0), (AMIDE_N, HYDROXYL, 3.0, 0), (SULFUR, SULFUR, 2.05, 0.5),
    ):  # fmt: skip
        closest[first, second] = closest[second, first] = distance
        bond[first, second] = bond[second, first] = strength * polar
    distance = np.sqrt(np.arange(0, CUTOFF**2 + 2 * TABLE_STEP, TABLE_STEP))
    ratio = distance / closest[..., None]
    sixth = np.maximum(ratio, 0.68) ** -6.0
    wall = np.where(ratio < 1, (sixth - 1) ** 2 + 1800 * np.maximum(0.68 - ratio, 0), 0)
    well = np.where(ratio < 1, -1, sixth**2 - 2 * sixth)
    hydrogen_bond = np.exp(-0.5 * (np.maximum(distance - closest[..., None], 0) / 0.4) ** 2)
    energy = 0.11 * repulsion * wall + depth[..., None] * well - bond[..., None] * hydrogen_bond
    energy *= np.clip(CUTOFF - distance, 0, 1)
    return np.stack([energy[..., :-1], np.diff(energy)], -1)
