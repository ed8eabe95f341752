"""A density map as an energy."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter

from ..mechanics import chemistry as kind
from ..mechanics.kernels import Array
from ..mechanics.potentials import Potential, grid_potential
from ..molecule.density import Density

WEIGHT = 25.0  # over the resolution in Å: the reward for an atom in typical backbone density
LIGHTEST, HEAVIEST = 4.0, 14.0
SHARPEST = 0.45  # Å: the width of an atom that is placed exactly
CEILING = 1.5  # of typical backbone density, so that a metal's peak draws no protein into it
BONDING = 4.0  # a blurred peak pulls atoms together, so bonds and angles are stiffened

_SHARES = np.ones(kind.KINDS)
_SHARES[kind.AMIDE_H] = 0


def density_potential(density: Density, around: Array, reach: float, tolerance: float) -> Potential:
    """The energy of atoms within `reach` Å of the points `around`, in a map that has been matched.

    Atoms that are placed only to within `tolerance` Å feel it less, and a sharp map is blurred for
    them, so that they still find its peaks.
    """
    assert density.atom_width is not None and density.resolution is not None
    box, width = density.around(around, reach), SHARPEST + tolerance
    values = np.minimum(box.values, 2 * CEILING)
    if width > density.atom_width:
        blur = np.sqrt(width**2 - density.atom_width**2) / np.linalg.norm(box.steps, axis=1)
        # A chain is a line of atoms, whose peak falls with the area that it is spread over.
        values = gaussian_filter(values, blur, truncate=2.5) * (width / density.atom_width) ** 1.4
    weight = np.clip(WEIGHT / density.resolution, LIGHTEST, HEAVIEST) / (1 + 4 * tolerance)
    values = values / (1 + (values / CEILING) ** 4) ** 0.25
    return grid_potential(values, box.origin, box.steps, -weight * _SHARES)
