"""Turning an estogram into restraints between Cβ atoms."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator

from ..comparison.lddt import distances
from ..mechanics.kernels import Array, between, compiled, dot, push
from ..molecule.protein import beta_carbons
from ..prediction import ChainPrediction
from ..prediction.estogram import BINS, CENTRE_BIN, CENTRES
from ..prediction.regions import LONG_RANGE
from .tables import DISTANCE_EDGES, QUALITY_EDGES, SEPARATION_EDGES, tables

SHORTEST_SEPARATION = 4
LONGEST_WELL, LONGEST_SPLINE = 20.0, 40.0  # Å
HIGH_WIDTH, MODERATE_WIDTH = 1.0, 2.0  # Å; both the paper's s and its tol
CONTACT_RANGE, CONTACT_PROBABILITY, CONTACT_FLAT = 10.0, 0.8, 8.0
WALL = 3.0  # Å
# One residue's pairs say much the same thing, and say it weakly: each counts for little.
COARSE_SPLINE_WEIGHT, ALL_ATOM_SPLINE_WEIGHT = 0.05, 0.008
KNOTS = CENTRES.astype(np.float64)


class RestraintSet(NamedTuple):
    """The P_cen from which a pair is held tightly or loosely, and the all-atom wells' depth."""

    high: float
    moderate: float
    depth: float


CONSERVATIVE = RestraintSet(high=0.8, moderate=0.7, depth=1.0)
AGGRESSIVE = RestraintSet(high=0.9, moderate=0.8, depth=0.2)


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


def make_restraints(
    xyz: Array,
    prediction: ChainPrediction,
    strictness: RestraintSet,
    moving: NDArray[np.bool_],
    rebuilt: NDArray[np.bool_],
    splines: bool,
) -> Restraints:
    """Restraints on the pairs with a `moving` residue.

    Confident pairs get a well, unless a residue of theirs is `rebuilt`. The other, non-preserving
    pairs get a spline, or with `splines` off the contact form where a contact is likely.
    """
    apart = distances(beta_carbons(xyz))
    usable = np.triu(apart < LONGEST_SPLINE, SHORTEST_SEPARATION) & (moving[:, None] | moving)
    pairs = np.argwhere(usable)
    first, second = pairs.T
    distance = apart[first, second].astype(np.float64)
    confidence = prediction.confidence()[first, second]

    keepable = (distance <= LONGEST_WELL) & ~rebuilt[pairs].any(1)
    held = keepable & (confidence >= strictness.moderate)
    far = keepable & (second - first >= LONG_RANGE)
    wanted = round(moving.sum() * math.log(len(xyz)))
    held[np.flatnonzero(far)[np.argsort(-confidence[far], kind="stable")[:wanted]]] = True
    width = np.where(confidence[held] >= strictness.high, HIGH_WIDTH, MODERATE_WIDTH)
    wells = np.column_stack([distance[held], width, np.full(len(width), strictness.depth)])
    restraints = NO_RESTRAINTS._replace(well_pairs=pairs[held], wells=wells)

    pairs, distance = pairs[~held], distance[~held]
    estograms = prediction.estogram[:, pairs[:, 0], pairs[:, 1]].T.astype(np.float64)
    if not splines:
        contact = (estograms * (distance[:, None] - CENTRES < CONTACT_RANGE)).sum(1)
        return restraints._replace(contact_pairs=pairs[contact > CONTACT_PROBABILITY])
    background = tables().background[
        np.digitize(prediction.lddt.mean(), QUALITY_EDGES),
        np.digitize(pairs[:, 1] - pairs[:, 0], SEPARATION_EDGES),
        np.digitize(distance, DISTANCE_EDGES),
    ]
    return restraints._replace(
        spline_pairs=pairs, spline_origins=distance, splines=_splines(estograms, background)
    )


def _splines(estograms: Array, background: Array) -> Array:
    # The ratio of two tiny probabilities is noise: the floors turn it into a mild penalty.
    energies = -np.log((estograms + 1e-3) / (background + 1e-2))
    energies -= energies[:, CENTRE_BIN, None].copy()
    # This interpolant never overshoots, so it invents no minimum between two bins.
    slopes = PchipInterpolator(KNOTS, energies, axis=1)(KNOTS, 1) if len(energies) else energies
    return np.stack([energies, slopes], -1)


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
