"""Restraints between Cβ atoms, in the forms of Hiranuma et al. 2021."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..prediction.estogram import BINS, CENTRE_BIN, CENTRES
from .kernels import Array, between, compiled, dot, push
from .terms import Term

CONTACT_FLAT, WALL = 8.0, 3.0  # Å
# One residue's pairs say much the same thing, and say it weakly: each counts for little.
COARSE_SPLINE_WEIGHT, ALL_ATOM_SPLINE_WEIGHT = 0.05, 0.008
KNOTS = CENTRES.astype(np.float64)


class Restraints(NamedTuple):
    """Each `*_pairs` is (n, 2) positions in the chain."""

    well_pairs: Array
    wells: Array  # (n, 3): the distance to keep, the width, the depth
    contact_pairs: Array
    spline_pairs: Array
    spline_origins: Array  # (n): the distance whose error the estogram gave
    splines: Array  # (n, 15, 2): energy and slope where origin - distance is each bin's centre

    def where(self, residues: NDArray[np.bool_], touching: bool = True) -> Restraints:
        """Those that involve one of the residues, or else those that involve none."""
        wells, contacts, splines = (
            residues[pairs].any(1) == touching
            for pairs in (self.well_pairs, self.contact_pairs, self.spline_pairs)
        )
        masks = wells, wells, contacts, splines, splines, splines
        return Restraints(*(array[mask] for array, mask in zip(self, masks, strict=True)))

    def joined(self, other: Restraints) -> Restraints:
        return Restraints(*map(np.concatenate, zip(self, other, strict=True)))


_NO_PAIRS = np.zeros((0, 2), np.int64)
NO_RESTRAINTS = Restraints(
    _NO_PAIRS, np.zeros((0, 3)), _NO_PAIRS, _NO_PAIRS, np.zeros(0), np.zeros((0, BINS, 2))
)


@compiled
def bounded(excess: float, width: float) -> tuple[float, float]:
    """Energy and slope that far beyond a flat bottom: Eq. 3, and Eq. 5-7 for a width of 1."""
    ratio = max(excess, 0.0) / width
    return (ratio * ratio, 2 * ratio / width) if ratio < 1 else (ratio, 1 / width)


@compiled
def sigmoid_well(offset: float, width: float) -> tuple[float, float]:
    """Eq. 4 for a depth of 1, and its slope."""
    steepness = 5 / width
    below = 0.5 + 0.5 * math.tanh(steepness * (offset + width) / 2)
    above = 0.5 + 0.5 * math.tanh(steepness * (offset - width) / 2)
    return 1 - below + above, steepness * (above * (1 - above) - below * (1 - below))


@compiled
def spline(splines: Array, row: int, origin: float, distance: float) -> tuple[float, float]:
    """Energy and slope of one spline. It is level beyond its last knots, but for the wall."""
    error = min(max(origin - distance, KNOTS[0]), KNOTS[-1])
    knot = CENTRE_BIN
    while knot < BINS - 2 and error > KNOTS[knot + 1]:
        knot += 1
    while error < KNOTS[knot]:
        knot -= 1
    span = KNOTS[knot + 1] - KNOTS[knot]
    t = (error - KNOTS[knot]) / span
    rise = splines[row, knot + 1, 0] - splines[row, knot, 0]
    linear, leaving = splines[row, knot, 1] * span, splines[row, knot + 1, 1] * span
    square, cubic = 3 * rise - 2 * linear - leaving, linear + leaving - 2 * rise
    energy = splines[row, knot, 0] + t * (linear + t * (square + t * cubic))
    slope = -(linear + t * (2 * square + 3 * t * cubic)) / span if abs(error) < KNOTS[-1] else 0.0
    inside = max(WALL - distance, 0.0)
    return energy + inside * inside, slope - 2 * inside


@compiled
def restraint_energy(points: Array, gradient: Array, restraints: Restraints, coarse: bool) -> float:
    """The energy of Cβ `points` (L, 3); adds to `gradient`. Wells are bounded when `coarse`."""
    total, wells = 0.0, restraints.wells
    spline_weight = COARSE_SPLINE_WEIGHT if coarse else ALL_ATOM_SPLINE_WEIGHT
    for form, pairs in enumerate(
        (restraints.well_pairs, restraints.contact_pairs, restraints.spline_pairs)
    ):
        for row in range(len(pairs)):
            vector = between(points, pairs[row, 0], pairs[row, 1])
            distance = math.sqrt(dot(vector, vector) + 1e-9)
            if form == 2:
                origin = restraints.spline_origins[row]
                energy, slope = spline(restraints.splines, row, origin, distance)
                energy, slope = energy * spline_weight, slope * spline_weight
            elif form == 1:
                energy, slope = bounded(distance - CONTACT_FLAT, 1.0)
            elif coarse:
                offset = distance - wells[row, 0]
                energy, slope = bounded(abs(offset) - wells[row, 1], wells[row, 1])
                slope = math.copysign(slope, offset)
            else:
                energy, slope = sigmoid_well(distance - wells[row, 0], wells[row, 1])
                energy, slope = energy * wells[row, 2], slope * wells[row, 2]
            total += energy
            push(gradient, pairs[row, 1], vector, slope / distance)
            push(gradient, pairs[row, 0], vector, -slope / distance)
    return total


def restraint_terms(
    restraints: Restraints, points: Array, residues: Array, atoms: Array, coarse: bool
) -> list[Term]:
    """The restraints as a term, or none if there are none.

    `points` (L, 3) are the chain's Cβ; those of `residues` move, and are the batch's `atoms`.
    """
    if not any(map(len, restraints)):
        return []
    points = points.astype(float)

    def term(x: Array, gradient: Array) -> Array:
        energies = np.zeros(len(x))
        for row in range(len(x)):
            points[residues], pulls = x[row, atoms], np.zeros(points.shape)
            energies[row] = restraint_energy(points, pulls, restraints, coarse)
            gradient[row, atoms] += pulls[residues]
        return energies

    return [term]
