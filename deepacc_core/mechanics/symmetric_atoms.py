"""The side-chain atoms that a half turn of their group swaps with an equal one."""

from __future__ import annotations

import numpy as np

from ..amino_acids import ATOM_SLOTS, CA, SYMMETRIC_SLOTS
from ..molecule.geometry import dihedral, length, residue_frames
from .kernels import Array


def interchangeable_slots(sequence: str) -> Array:
    """Return a mask (L, 14) of those atoms."""
    marked = np.zeros((len(sequence), ATOM_SLOTS), bool)
    for index, code in enumerate(sequence):
        marked[index, SYMMETRIC_SLOTS.get(code, [])[3:]] = True
    return marked


def conventionally_named(sequence: str, xyz: Array, residues: Array) -> Array:
    """Return `xyz` under IUPAC's rule in these residues: atom 1 is at a torsion within ±90°."""
    xyz, codes = xyz.copy(), np.array(list(sequence))
    for code, slots in SYMMETRIC_SLOTS.items():
        rows = np.flatnonzero(residues & (codes == code))
        rows = rows[np.cos(dihedral(*(xyz[rows, slot] for slot in slots[:4]))) < 0, None]
        ones, twos = slots[3::2], slots[4::2]
        xyz[rows, ones + twos] = xyz[rows, twos + ones]
    return xyz


def named_as(sequence: str, xyz: Array, other: Array) -> Array:
    """Return `xyz` with each group's atoms named after the nearer ones of `other`'s residue."""
    own, wanted = ((x - x[:, CA, None]) @ residue_frames(x).swapaxes(1, 2) for x in (xyz, other))
    xyz, codes = xyz.copy(), np.array(list(sequence))
    for code, slots in SYMMETRIC_SLOTS.items():
        rows, ones, twos = np.flatnonzero(codes == code)[:, None], slots[3::2], slots[4::2]
        kept, turned = (
            length(own[rows, order] - wanted[rows, ones + twos]).sum(1)
            for order in (ones + twos, twos + ones)
        )
        rows = rows[turned < kept]
        xyz[rows, ones + twos] = xyz[rows, twos + ones]
    return xyz
