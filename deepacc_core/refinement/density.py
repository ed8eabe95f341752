"""A density map as an energy."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter

from ..mechanics import chemistry as kind
from ..mechanics.kernels import Array
from ..mechanics.potentials import Potential, grid_potential
from ..molecule.density import Density

WEIGHT = 5.0  # over the resolution in Å: the reward for an atom in typical backbone density
LIGHTEST, HEAVIEST = 0.8, 3.0
CEILING = 1.3  # of typical backbone density, so that a metal's peak draws no protein into it

_SHARES = np.ones(kind.KINDS)
_SHARES[kind.AMIDE_H] = 0


def density_potential(density: Density, around: Array, reach: float, width: float) -> Potential:
    """The energy of atoms within `reach` Å of the points `around`, in a map that has been matched.

    A sharp map is blurred until an atom is `width` Å wide, so that one that is roughly placed
    still feels its peak.
    """
    assert density.atom_width is not None and density.resolution is not None
    box = density.around(around, reach)
    values = np.minimum(box.values, 2 * CEILING)
    if width > density.atom_width:
        blur = np.sqrt(width**2 - density.atom_width**2) / np.linalg.norm(box.steps, axis=1)
        # A chain is a line of atoms, whose peak falls with the area that it is spread over.
        values = gaussian_filter(values, blur, truncate=2.5) * (width / density.atom_width) ** 1.4
    weight = np.clip(WEIGHT / density.resolution, LIGHTEST, HEAVIEST)
    values = CEILING * np.tanh(values / CEILING)
    return grid_potential(values, box.origin, box.steps, -weight * _SHARES)
