"""Crystal structures with a part swung out of place, and every bond left as it was deposited.

Without these, the network takes a crystal structure's fine geometry as proof that all of it is
right.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ..amino_acids import CA, C, N, O
from ..geometry import unit
from ..modelling.kernels import Array
from .templates import LOOP, Template

CLASH = 3.0


def _swing(native: Template, xyz: Array, random: np.random.Generator) -> tuple[Array, int]:
    """A loop turned about the line between its ends, or a tail about one bond; and its clashes."""
    size = len(native)
    odds = ((native.secondary == LOOP) + 0.15) / (1 + native.burial)
    centre = int(random.choice(size, p=odds / odds.sum()))
    reach = 2 + int(random.gamma(2, 1.4))
    first, last = centre - reach, centre + reach
    moved = np.zeros(xyz.shape[:2], bool)
    turn = random.uniform(0.5, 2.6)
    if first > 0 and last < size - 1 and random.random() < 0.85:
        moved[first + 1 : last] = moved[first, [C, O]] = moved[last, N] = True
        origin, toward = xyz[first, CA], xyz[last, CA]
    else:
        pivot = min(last, size - 2) if centre < size / 2 else max(first, 1)
        if centre < size / 2:
            moved[:pivot] = True
            origin, toward = xyz[pivot, CA], xyz[pivot, N]
        else:
            moved[pivot + 1 :] = moved[pivot, O] = True
            origin, toward = xyz[pivot, CA], xyz[pivot, C]
        turn *= min(1, 12 / moved[:, CA].sum())
    present = ~np.isnan(xyz[..., 0])
    rotation = Rotation.from_rotvec(unit(toward - origin) * turn * random.choice([-1, 1]))
    swung = xyz.copy()
    swung[moved & present] = rotation.apply(xyz[moved & present] - origin) + origin
    nearest, _ = cKDTree(xyz[~moved & present]).query(swung[moved & present], 1, 0, 2, CLASH)
    return swung, int(np.isfinite(nearest).sum())


def swung(native: Template, random: np.random.Generator) -> Array:
    """Mostly the least clashing of several swings, so that clashes are not the only sign."""
    xyz = native.chain.xyz.astype(float)
    for _ in range(1 + random.poisson(len(native) / 250)):
        tries = 1 if random.random() < 0.2 else 5
        xyz, _ = min((_swing(native, xyz, random) for _ in range(tries)), key=lambda s: s[1])
    return xyz
