"""Hydrogens in ideal geometry, under their wwPDB names, for residues that are new."""

from __future__ import annotations

import math

import numpy as np

from ...amino_acids import ATOM_NAMES, ATOM_SLOTS, N, type_indices
from ...mechanics import chemistry as kind
from ...mechanics.kernels import Array
from ...mechanics.torsion_tree import RIGID, AtomPlacement, TorsionTree
from ...molecule.geometry import angle, dihedral

TETRAHEDRAL, THIRD = math.radians(109.5), math.radians(120)
_BONDS_MADE = {
    kind.ALIPHATIC: 4, kind.METHYL: 4, kind.AMMONIUM: 4, kind.AROMATIC: 3, kind.AMIDE_N: 3,
    kind.AMINE: 3, kind.GUANIDINIUM: 3, kind.HYDROXYL: 2, kind.THIOL: 2,
}  # fmt: skip
_LENGTHS = {"C": 1.09, "N": 1.01, "O": 0.96, "S": 1.34}
_PREVIOUS = ATOM_SLOTS


def residue_hydrogens(
    code: str, xyz: Array, previous_carbon: Array | None, polar_only: bool = False
) -> dict[str, Array]:
    """Return the hydrogens of one whole residue (14, 3) by name, as at pH 7; histidine has HE2."""
    residue_type = type_indices(code)[0]
    partners = [np.flatnonzero(row[:ATOM_SLOTS]).tolist() for row in kind.BONDS[residue_type]]
    x = np.zeros((2 * ATOM_SLOTS + 4, 3))
    x[:ATOM_SLOTS] = np.nan_to_num(xyz)
    if previous_carbon is not None:
        x[_PREVIOUS] = previous_carbon
        partners[N].append(_PREVIOUS)
    names, placements = list[str](), list[AtomPlacement]()
    for c, name in enumerate(ATOM_NAMES[code]):
        made = 3 if code + name == "HNE2" else _BONDS_MADE.get(kind.ATOM_KINDS[residue_type, c], 0)
        made += c == N and previous_carbon is None
        count = made - len(partners[c])
        if count <= 0 or (polar_only and name[0] == "C"):
            continue
        b, *others = partners[c]
        a = others[0] if others else next(atom for atom in partners[b] if atom != c)
        opening, offsets = THIRD if made == 3 else TETRAHEDRAL, [math.pi, -THIRD / 2, THIRD / 2]
        if len(others) == 2:
            offsets = [-math.copysign(THIRD, dihedral(x[a], x[b], x[c], x[others[1]]))]
        elif others and made == 3:
            opening = math.pi - float(angle(x[a], x[c], x[b])) / 2
        elif others:
            offsets = [THIRD, -THIRD]
        elif made == 3:
            offsets = [0, math.pi]
        numbers = [""] if count == 1 else "23" if others else "123"
        for number, offset in zip(numbers, offsets[:count], strict=False):
            new = _PREVIOUS + 1 + len(names)
            placements.append(
                AtomPlacement(a, b, c, new, RIGID, _LENGTHS[name[0]], opening, offset)
            )
            names.append(f"H{name[1:]}{number}")
    placed = TorsionTree(placements, 0).build(x[None], np.zeros((1, 0)))[0]
    return dict(zip(names, placed[_PREVIOUS + 1 :], strict=False))
