"""lDDT (Mariani et al. 2013): the share of the reference's local distances that a model keeps.

Pairs are chosen in the reference, under 15 Å and from different residues. Equivalent atoms, such
as aspartate's two oxygens, are not swapped, and stereochemistry is not checked.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA
from ..molecule.geometry import Floats, length
from ..molecule.protein import beta_carbons
from ..prediction.estogram import LDDT_RADIUS

THRESHOLDS = (0.5, 1.0, 2.0, 4.0)


def distances(points: Floats, others: Floats | None = None) -> NDArray[np.float32]:
    """All distances between (N, 3) points, or from them to (M, 3) others."""
    others = points if others is None else others
    squares = np.zeros((len(points), len(others)), np.float32)
    for axis in range(3):
        squares += np.square(points[:, None, axis] - others[None, :, axis])
    return np.sqrt(squares, out=squares)


def kept_share(errors: Floats) -> NDArray[np.float32]:
    """The share of the four thresholds that each distance error stays within; 0 for NaN."""
    size = np.abs(errors)
    count = np.sum([size < threshold for threshold in THRESHOLDS], axis=0, dtype=np.uint8)
    return np.divide(count, len(THRESHOLDS), dtype=np.float32)


def point_lddt(model: Floats, reference: Floats) -> NDArray[np.float32]:
    """Each residue's lDDT from one point a residue, (L, 3).

    A residue that is NaN in either is in no pair. One that is in no pair scores NaN.
    """
    true = distances(reference)
    errors = distances(model) - true
    near = (true < LDDT_RADIUS) & ~np.isnan(errors)
    np.fill_diagonal(near, False)
    with np.errstate(invalid="ignore"):
        return ((kept_share(errors) * near).sum(1) / near.sum(1)).astype(np.float32)


def beta_lddt(model: NDArray[np.float32], reference: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each residue's Cβ lDDT, from two (L, 14, 3) arrays of the same residues."""
    return point_lddt(beta_carbons(model), beta_carbons(reference))


def all_atom_lddt(model: Floats, reference: Floats) -> float:
    """The lDDT of all heavy atoms, from two (L, 14, 3) arrays of the same residues.

    A residue that the model lacks is left out; an atom that one of its residues lacks is wrong.
    """
    from scipy.spatial import KDTree  # not at the top: viewers import this module without scipy

    present = ~np.isnan(reference[..., 0]) & ~np.isnan(model[:, None, CA, 0])
    own, true, residue = model[present], reference[present], np.nonzero(present)[0]
    pairs = KDTree(true).query_pairs(LDDT_RADIUS, output_type="ndarray")
    pairs = pairs[residue[pairs[:, 0]] != residue[pairs[:, 1]]]
    kept = 0.0
    for start in range(0, len(pairs), 2**18):
        i, j = pairs[start : start + 2**18].T
        errors = length(own[i] - own[j]) - length(true[i] - true[j])
        kept += float(kept_share(errors).sum())
    return kept / len(pairs) if len(pairs) else float("nan")
