"""Turning an estogram into restraints between Cβ atoms."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator

from ..comparison.lddt import distances
from ..mechanics.kernels import Array
from ..mechanics.restraints import KNOTS, NO_RESTRAINTS, Restraints
from ..molecule.protein import beta_carbons
from ..prediction import ChainPrediction
from ..prediction.estogram import CENTRE_BIN, CENTRES
from ..prediction.regions import LONG_RANGE
from .tables import DISTANCE_EDGES, QUALITY_EDGES, SEPARATION_EDGES, tables

SHORTEST_SEPARATION = 4
LONGEST_WELL, LONGEST_SPLINE = 20.0, 40.0  # Å
HIGH_WIDTH, MODERATE_WIDTH = 1.0, 2.0  # Å; both the paper's s and its tol
CONTACT_RANGE, CONTACT_PROBABILITY = 10.0, 0.8


class RestraintSet(NamedTuple):
    """The P_cen from which a pair is held tightly or loosely, and the all-atom wells' depth."""

    high: float
    moderate: float
    depth: float


CONSERVATIVE = RestraintSet(high=0.8, moderate=0.7, depth=1.0)
AGGRESSIVE = RestraintSet(high=0.9, moderate=0.8, depth=0.2)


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
