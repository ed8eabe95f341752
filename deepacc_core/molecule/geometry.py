"""Angles and frames of atoms. Every function broadcasts over leading axes; NaN stays NaN."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import ATOM_NAMES, CA, CHI_COUNTS, CHI_PATHS, C, N

Floats = NDArray[np.floating]

LONGEST_PEPTIDE_BOND = 2.5  # Å; past this, two residues are the ends of a chain break

_CHI_SLOTS = np.array(
    [
        [names.index(name) for name in f"N CA CB {CHI_PATHS[code]} N N N".split()[:7]]
        if code in CHI_PATHS
        else [0] * 7
        for code, names in ATOM_NAMES.items()
    ]
)


def length(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(length(vectors), 1e-6)[..., None]


def angle(a: Floats, b: Floats, c: Floats) -> Floats:
    """The angle at b, in radians."""
    return np.arccos(np.clip((unit(a - b) * unit(c - b)).sum(-1), -1, 1))


def dihedral(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """The torsion about b-c, in radians."""
    axis = unit(c - b)
    before, after = np.cross(b - a, axis), np.cross(axis, d - c)
    return np.arctan2((np.cross(before, after) * axis).sum(-1), (before * after).sum(-1))


def residue_frames(xyz: Floats) -> Floats:
    """Each residue's axes as the rows of a (3, 3): x along CA-C, N in the xy plane."""
    x = unit(xyz[..., C, :] - xyz[..., CA, :])
    z = unit(np.cross(x, xyz[..., N, :] - xyz[..., CA, :]))
    return np.stack([x, np.cross(z, x), z], -2)


def peptide_bonds(xyz: Floats) -> NDArray[np.bool_]:
    """Whether each residue but the last is bonded to the next."""
    return length(xyz[1:, N] - xyz[:-1, C]) < LONGEST_PEPTIDE_BOND


def backbone_torsions(xyz: Floats) -> Floats:
    """(L, 3): phi, psi and the omega that follows; NaN at termini and chain breaks."""
    this, following = xyz[:-1], xyz[1:]
    path = np.stack(
        [this[:, N], this[:, CA], this[:, C], following[:, N], following[:, CA], following[:, C]]
    )
    psi, omega, phi = np.where(
        peptide_bonds(xyz), dihedral(path[:3], path[1:4], path[2:5], path[3:]), np.nan
    )
    torsions = np.full((len(xyz), 3), np.nan, xyz.dtype)
    torsions[1:, 0], torsions[:-1, 1], torsions[:-1, 2] = phi, psi, omega
    return torsions


def side_chain_torsions(types: NDArray[np.int64], xyz: Floats) -> Floats:
    """(L, 4): chi 1 to 4; NaN where the residue has no such torsion or lacks an atom of it."""
    path = np.take_along_axis(xyz, _CHI_SLOTS[types][..., None], 1)
    chi = dihedral(path[:, :4], path[:, 1:5], path[:, 2:6], path[:, 3:])
    return np.where(np.arange(4) < CHI_COUNTS[types, None], chi, np.nan)
