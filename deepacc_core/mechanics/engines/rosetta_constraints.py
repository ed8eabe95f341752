"""Restraints and tethers as lines of a Rosetta constraint file."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...amino_acids import ATOM_NAMES, CB
from ..kernels import Array
from ..restraints import (
    ALL_ATOM_SPLINE_WEIGHT,
    COARSE_SPLINE_WEIGHT,
    CONTACT_FLAT,
    KNOTS,
    WALL,
    Restraints,
    spline,
)
from . import Relaxation

BETA_TETHER = 400.0  # energy per Å²
# The errors at which a spline is written, in descending order: our knots, two between each pair,
# and two on the level part beyond each end.
_THIRDS = np.interp(np.arange(3 * len(KNOTS) - 2) / 3, np.arange(len(KNOTS)), KNOTS)
_ERRORS = np.concatenate([KNOTS[0] - [2, 1], _THIRDS, KNOTS[-1] + [1, 2]])[::-1]


def constraint_lines(sequence: str, restraints: Restraints, coarse: bool) -> Iterator[str]:
    """One line for each pair. Residues count from 1, as in a pose of this chain alone."""
    atoms = [f"{'CA' if code in 'GX' else 'CB'} {n}" for n, code in enumerate(sequence, 1)]
    for (i, j), (centre, width, depth) in zip(restraints.well_pairs, restraints.wells, strict=True):
        low, high, slope = centre - width, centre + width, 5 / width
        if coarse:
            function = f"BOUNDED {low:.3f} {high:.3f} {width:g} 0.5 confident"
        else:
            function = (
                f"SUMFUNC 3 SCALARWEIGHTEDFUNC {-depth:g} SIGMOID {low:.3f} {slope:g} "
                f"SCALARWEIGHTEDFUNC {depth:g} SIGMOID {high:.3f} {slope:g} CONSTANTFUNC {depth:g}"
            )
        yield f"AtomPair {atoms[i]} {atoms[j]} {function}\n"
    for i, j in restraints.contact_pairs:
        yield f"AtomPair {atoms[i]} {atoms[j]} BOUNDED 0 {CONTACT_FLAT:g} 1 0.5 contact\n"
    weight = COARSE_SPLINE_WEIGHT if coarse else ALL_ATOM_SPLINE_WEIGHT
    for row, (i, j) in enumerate(restraints.spline_pairs):
        knots, energies = _spline_knots(restraints, row)
        x_axis, y_axis = (" ".join(f"{value:.2f}" for value in axis) for axis in (knots, energies))
        function = f"SPLINE estogram NONE 1 {weight:g} 0.5 x_axis {x_axis} y_axis {y_axis}"
        yield f"AtomPair {atoms[i]} {atoms[j]} {function}\n"


def _spline_knots(restraints: Restraints, row: int) -> tuple[Array, Array]:
    """Distances and energies that end level at 0, since Rosetta's SPLINE is 0 past its last knot.

    Its cubic overshoots between knots that are far apart, so ours are filled in.
    """
    origin = restraints.spline_origins[row]
    own = origin - _ERRORS
    level = np.arange(WALL + 1, own[0] - 0.5, 2.0)
    knots = np.concatenate([[0.0, 1.0, 2.0, WALL], level, own[own > WALL + 0.2]])
    energies = np.array([spline(restraints.splines, row, origin, x)[0] for x in knots])
    return knots, energies - energies[-1]


def tether_lines(job: Relaxation, start: Array, root: int) -> list[str]:
    """Coordinate constraints against the virtual residue `root`: the job's tethers, and one for Cβ.

    A Cartesian minimiser moves the Cβ of every side chain that it frees. Where that atom is not
    copied back, it is held, lest the rest be torn from it.
    """
    targets = start if job.targets is None else job.targets
    tethers = np.where(job.movable, job.tethers, 0.0)
    held = np.zeros(tethers.shape, bool)
    held[:, CB] = job.flexible & ~job.moving & ~np.isnan(start[:, CB, 0])
    tethers[held], targets = BETA_TETHER, np.where(held[..., None], start, targets)
    return [
        f"CoordinateConstraint {ATOM_NAMES[job.topology.sequence[index]][slot]} {index + 1} "
        f"ORIG {root} {' '.join(f'{value:.3f}' for value in targets[index, slot])} "
        f"HARMONIC 0 {tethers[index, slot] ** -0.5:.3f}\n"
        for index, slot in np.argwhere(tethers > 0)
    ]
