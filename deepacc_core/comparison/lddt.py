"""lDDT (Mariani et al. 2013): the share of the reference's local distances that a model keeps.

Pairs are chosen in the reference, under 15 Å and from different residues. Equivalent atoms, such
as aspartate's two oxygens, are not swapped, and stereochemistry is not checked. Time and memory
grow linearly with the number of residues.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA, CB
from ..molecule.geometry import Floats, length
from ..prediction.estogram import LDDT_RADIUS

THRESHOLDS = (0.5, 1.0, 2.0, 4.0)
PAIRS_AT_ONCE = 2**18
Pairs = NDArray[np.int64]


class InterfaceLddt(NamedTuple):
    """The mean credit of all interfaces' pairs, NaN if there is none; and that of each interface.

    `by_chains` has the two chains' indices in ascending order.
    """

    overall: float
    by_chains: dict[tuple[int, int], float]


def distances(points: Floats, others: Floats | None = None) -> NDArray[np.float32]:
    """All distances in Å between (N, 3) points, or from them to (M, 3) others."""
    others = points if others is None else others
    squares = np.zeros((len(points), len(others)), np.float32)
    for axis in range(3):
        squares += np.square(points[:, None, axis] - others[None, :, axis])
    return np.sqrt(squares, out=squares)


def lddt_pairs(points: Floats, radius: float = LDDT_RADIUS) -> Pairs:
    """The pairs of (N, 3) points within `radius` Å, as indices (2, pairs), the lower one first.

    A NaN point is in no pair.
    """
    from scipy.spatial import KDTree  # not at the top: viewers import this module without scipy

    present = np.flatnonzero(~np.isnan(points[:, 0]))
    return present[KDTree(points[present]).query_pairs(radius, output_type="ndarray").T]


def pair_distances(points: Floats, pairs: Pairs) -> Floats:
    """The distance in Å of each of (2, pairs) indices into points (..., N, 3): (..., pairs)."""
    return length(points.take(pairs[0], -2) - points.take(pairs[1], -2))


def kept_share(errors: Floats) -> NDArray[np.float32]:
    """The share of the four thresholds that each distance error stays within; 0 for NaN."""
    size = np.abs(errors)
    count = np.zeros(size.shape, np.uint8)
    for threshold in THRESHOLDS:
        count += size < threshold
    return np.divide(count, len(THRESHOLDS), dtype=np.float32)


def pair_credit(model: Floats, reference: Floats, pairs: Pairs) -> NDArray[np.float32]:
    """The lDDT credit, 0-1, of each of (2, pairs) indices into two arrays of points (N, 3)."""
    parts = np.array_split(pairs, pairs.shape[1] // PAIRS_AT_ONCE + 1, axis=1)
    return np.concatenate(
        [kept_share(pair_distances(model, p) - pair_distances(reference, p)) for p in parts]
    )


def residue_means(pairs: Pairs, credit: Floats, size: int) -> NDArray[np.float32]:
    """The mean of the values (pairs, ...) of the pairs that each of `size` residues is in.

    Returns (size, ...). NaN values are left out, and a residue with no value gets NaN.
    """
    from scipy.sparse import csc_array

    ends = pairs.T.ravel()
    ones, starts = np.ones(len(ends), np.float32), np.arange(0, len(ends) + 1, 2)
    incidence, known = csc_array((ones, ends, starts), (size, len(credit))), ~np.isnan(credit)
    with np.errstate(invalid="ignore"):
        return ((incidence @ np.where(known, credit, 0)) / (incidence @ known)).astype(np.float32)


def point_lddt(model: Floats, reference: Floats) -> NDArray[np.float32]:
    """Each residue's lDDT (L) from one point a residue, (L, 3), over all chains that are given.

    A residue that is NaN in either is in no pair. One that is in no pair scores NaN.
    """
    pairs = lddt_pairs(np.where(np.isnan(model), np.nan, reference))
    return residue_means(pairs, pair_credit(model, reference, pairs), len(model))


def pairwise_lddt(models: Floats, references: Floats) -> NDArray[np.float32]:
    """`point_lddt` of each of (models, L, 3) against each of (references, L, 3).

    Returns (models, references, L). Each model's distances are measured once.
    """
    size, near = models.shape[1], [lddt_pairs(points) for points in references]
    wanted = np.zeros((size, size), bool)
    for first, second in near:
        wanted[first, second] = True
    row_of, every = wanted.cumsum().reshape(size, size) - 1, np.array(np.nonzero(wanted))
    own = np.column_stack([pair_distances(points, every) for points in models])
    lddt = []
    for points, pairs in zip(references, near, strict=True):
        errors = own[row_of[pairs[0], pairs[1]]] - pair_distances(points, pairs)[:, None]
        lddt.append(residue_means(pairs, kept_share(errors) + 0 * errors, size))  # NaN stays NaN
    return np.transpose(lddt, (2, 0, 1))


def beta_points(model: Floats, reference: Floats) -> tuple[Floats, Floats]:
    """The points (L, 3) of two (L, 14, 3) arrays: Cβ, or Cα in both where either has no Cβ."""
    lacking = np.isnan(model[:, CB] + reference[:, CB])
    return (
        np.where(lacking, model[:, CA], model[:, CB]),
        np.where(lacking, reference[:, CA], reference[:, CB]),
    )


def beta_lddt(model: Floats, reference: Floats) -> NDArray[np.float32]:
    """Each residue's Cβ lDDT (L), from two (L, 14, 3) arrays of the same residues."""
    return point_lddt(*beta_points(model, reference))


def pairs_between_chains(points: Floats, chain_index: NDArray[np.integer]) -> Pairs:
    """The `lddt_pairs` of points (L, 3) whose residues are in different chains."""
    pairs = lddt_pairs(points)
    return pairs[:, chain_index[pairs[0]] != chain_index[pairs[1]]]


def interface_pairs(model: Floats, reference: Floats, chain_index: NDArray[np.integer]) -> Pairs:
    """The pairs (2, pairs) of points (L, 3) in different chains that are within 15 Å in either.

    A residue that is NaN in either is in no pair.
    """
    absent = np.isnan(model + reference)
    both = (np.where(absent, np.nan, points) for points in (model, reference))
    first, second = np.hstack([pairs_between_chains(points, chain_index) for points in both])
    return np.array(np.divmod(np.unique(first * len(model) + second), len(model)))


def interface_lddt(
    model: Floats, reference: Floats, chain_index: NDArray[np.integer]
) -> InterfaceLddt:
    """The mean credit of `interface_pairs`, from one point a residue (L, 3) and its chain (L).

    Unlike `point_lddt`, this counts the model's false contacts as well as those that it misses.
    """
    pairs = interface_pairs(model, reference, chain_index)
    credit = pair_credit(model, reference, pairs)
    if not len(credit):
        return InterfaceLddt(float("nan"), {})
    count = int(chain_index.max()) + 1
    first, second = np.sort(chain_index[pairs].astype(np.int64), axis=0)
    touching, interface = np.unique(first * count + second, return_inverse=True)
    means = np.bincount(interface, credit) / np.bincount(interface)
    by_chains = {divmod(int(key), count): float(m) for key, m in zip(touching, means, strict=True)}
    return InterfaceLddt(float(credit.mean(dtype=float)), by_chains)


def pairwise_interface_lddt(
    models: Floats, references: Floats, chain_index: NDArray[np.integer]
) -> NDArray[np.float32]:
    """The overall `interface_lddt` of each of (models, L, 3) against each of (references, L, 3)."""

    def totals(owners: Floats, others: Floats) -> Floats:
        """The credit and count of each owner's pairs; halved where the other has the pair too."""
        found = []
        for points in owners:
            pairs = pairs_between_chains(points, chain_index)
            theirs = pair_distances(others, pairs)
            weight = (theirs > LDDT_RADIUS) + (theirs <= LDDT_RADIUS) / 2
            credit = kept_share(theirs - pair_distances(points, pairs))
            found.append([(credit * weight).sum(1), weight.sum(1)])
        return np.array(found)

    forward = totals(models, references)
    backward = forward if models is references else totals(references, models)
    kept, count = forward.swapaxes(0, 1) + backward.transpose(1, 2, 0)
    with np.errstate(invalid="ignore"):
        return (kept / count).astype(np.float32)


def all_atom_lddt(model: Floats, reference: Floats) -> float:
    """The lDDT of all heavy atoms, from two (L, 14, 3) arrays of the same residues.

    A residue that the model lacks is left out; an atom that one of its residues lacks is wrong.
    """
    from scipy.spatial import KDTree

    present = ~np.isnan(reference[..., 0]) & ~np.isnan(model[:, None, CA, 0])
    own, true, residue = model[present], reference[present], np.nonzero(present)[0]
    tree, kept, count = KDTree(true), 0.0, 0
    # An atom has some 500 partners, so a large assembly's pairs are never held all at once.
    step = PAIRS_AT_ONCE // 64
    for start in range(0, len(true), step):
        block = KDTree(true[start : start + step])
        found = block.sparse_distance_matrix(tree, LDDT_RADIUS, output_type="ndarray")
        first, second = found["i"] + start, found["j"]
        wanted = np.flatnonzero(residue[first] < residue[second])
        errors = pair_distances(own, np.array([first[wanted], second[wanted]])) - found["v"][wanted]
        kept, count = kept + float(kept_share(errors).sum(dtype=float)), count + len(wanted)
    return kept / count if count else float("nan")
