"""Where a structure has changed, and which residues are near enough to notice."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ..amino_acids import CA
from ..molecule.geometry import Floats
from .inputs import NetworkInput

SAME_PLACE = 0.005  # Å; above the rounding of a saved file, below any real edit


def residues_near(structure: NetworkInput, points: Floats, reach: float) -> NDArray[np.bool_]:
    """Mark the residues whose Cα is within `reach` Å of one of the (n, 3) points."""
    return np.isfinite(_nearest(structure.xyz[:, CA], points, reach))


def changed_places(before: NetworkInput, after: NetworkInput) -> Floats:
    """(n, 3): where each changed residue or foreign atom was, and is. Their chains must match."""
    apart = np.abs(np.nan_to_num(before.xyz, nan=1e9) - np.nan_to_num(after.xyz, nan=1e9))
    changed = (apart.max((1, 2)) > SAME_PLACE) | (before.types != after.types)
    changed |= ~np.isclose(before.confidence, after.confidence, equal_nan=True)
    places = [before.xyz[changed, CA], after.xyz[changed, CA]]
    # An atom's class as a fourth coordinate, so that another element in its place is a change.
    old, new = (np.column_stack(each.foreign) for each in (before, after))
    if not np.array_equal(old, new):
        for own, other in ((old, new), (new, old)):
            places.append(own[np.isinf(_nearest(own, other, 2 * SAME_PLACE)), :3])
    return np.concatenate(places)


def _nearest(points: Floats, others: Floats, reach: float) -> Floats:
    return cKDTree(others, balanced_tree=False).query(points, distance_upper_bound=reach)[0]
