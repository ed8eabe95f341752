"""Where a structure has changed, and which residues are near enough to notice."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA
from ..molecule.geometry import Floats
from ..molecule.neighbours import close_pairs
from .inputs import NetworkInput

SAME_PLACE = 0.005  # Å; above the rounding of a saved file, below any real edit


def residues_near(structure: NetworkInput, points: Floats, reach: float) -> NDArray[np.bool_]:
    """Mark the residues whose Cα is within `reach` Å of one of the (n, 3) points."""
    near = np.zeros(len(structure), bool)
    near[close_pairs(points, structure.xyz[:, CA], reach)[1]] = True
    return near


def changed_places(before: NetworkInput, after: NetworkInput) -> Floats:
    """(n, 3): where each changed residue or foreign atom was, and is. Their chains must match."""
    apart = np.abs(np.nan_to_num(before.xyz, nan=1e9) - np.nan_to_num(after.xyz, nan=1e9))
    changed = (apart.max((1, 2)) > SAME_PLACE) | (before.types != after.types)
    changed |= ~np.isclose(before.confidence, after.confidence, equal_nan=True)
    places = [before.xyz[changed, CA], after.xyz[changed, CA]]
    old, new = before.foreign, after.foreign
    if not np.array_equal(np.column_stack(old), np.column_stack(new)):
        i, j, apart = close_pairs(old.xyz, new.xyz, 1.0)
        same = (apart < 2 * SAME_PLACE) & (old.classes[i] == new.classes[j])
        same &= old.kinds[i] == new.kinds[j]
        places += [np.delete(old.xyz, i[same], 0), np.delete(new.xyz, j[same], 0)]
    return np.concatenate(places)
