"""DockQ (Basu and Wallner 2016) of two chains, as version 2 of its program computes it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import Floats, length
from .superposition import rmsd, superpose

CONTACT, INTERFACE = 5.0, 10.0  # Å between heavy atoms
INTERFACE_SCALE, LIGAND_SCALE = 1.5, 8.5  # Å; the RMSDs that earn half credit
BACKBONE = slice(4)


class DockingScores(NamedTuple):
    """DockQ and the share of native contacts kept, 0-1, and two backbone RMSDs in Å."""

    dockq: float = float("nan")
    fnat: float = float("nan")
    interface_rmsd: float = float("nan")
    ligand_rmsd: float = float("nan")


def docking_scores(model: tuple[Floats, Floats], reference: tuple[Floats, Floats]) -> DockingScores:
    """Score two chains' atoms (L, 14, 3), laid out on the reference's residues, NaN where absent.

    All NaN if the reference's chains do not touch. The receptor is the longer chain, or the second.
    """
    native = _contacts(*reference)
    if not native:
        return DockingScores()
    fnat = len(native & _contacts(*model)) / len(native)
    matched = [np.flatnonzero(~np.isnan(chain[:, 0, 0])) for chain in model]
    own = [chain[rows] for chain, rows in zip(model, matched, strict=True)]
    true = [chain[rows] for chain, rows in zip(reference, matched, strict=True)]
    near = [_within(true[side], true[1 - side]) for side in range(2)]
    interface_rmsd = float("inf")
    if near[0].any():
        joined = (np.concatenate([x[0][near[0]], x[1][near[1]]]) for x in (own, true))
        interface_rmsd = rmsd(*_backbones(*joined))

    receptor = 0 if len(reference[0]) > len(reference[1]) else 1
    rotation, translation = superpose(*_backbones(own[receptor], true[receptor]))
    ligand, true_ligand = _backbones(own[1 - receptor], true[1 - receptor])
    offsets = length(ligand @ rotation.T + translation - true_ligand)
    ligand_rmsd = float(np.sqrt(np.mean(offsets**2)))
    scaled = interface_rmsd / INTERFACE_SCALE, ligand_rmsd / LIGAND_SCALE
    dockq = (fnat + sum(1 / (1 + ratio**2) for ratio in scaled)) / 3
    return DockingScores(dockq, fnat, interface_rmsd if near[0].any() else np.nan, ligand_rmsd)


def _atoms(xyz: Floats) -> tuple[Floats, NDArray[np.int64]]:
    present = ~np.isnan(xyz[..., 0])
    return xyz[present], np.nonzero(present)[0]


def _contacts(first: Floats, second: Floats) -> set[tuple[int, int]]:
    from scipy.spatial import KDTree  # not at the top: viewers import this package without scipy

    (own, rows), (other, columns) = _atoms(first), _atoms(second)
    found = KDTree(own).sparse_distance_matrix(KDTree(other), CONTACT, output_type="ndarray")
    return set(zip(rows[found["i"]].tolist(), columns[found["j"]].tolist(), strict=True))


def _within(xyz: Floats, other: Floats) -> NDArray[np.bool_]:
    """Whether each residue is in the interface with the other chain."""
    from scipy.spatial import KDTree

    points, rows = _atoms(xyz)
    gaps = KDTree(_atoms(other)[0]).query(points, distance_upper_bound=INTERFACE)[0]
    return np.bincount(rows, gaps < INTERFACE, len(xyz)) > 0


def _backbones(model: Floats, reference: Floats) -> tuple[Floats, Floats]:
    own, true = model[:, BACKBONE], reference[:, BACKBONE]
    shared = ~np.isnan(own + true)[..., 0]
    return own[shared], true[shared]
