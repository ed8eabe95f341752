"""Backbone torsions that suit a sequence, drawn from a hidden Markov model."""

from __future__ import annotations

import numpy as np
from scipy.cluster.vq import vq

from ..amino_acids import ALPHABET, type_indices
from ..mechanics.kernels import Array
from .tables import tables

# How much the previous, own and next residue count; transitions already carry part of the two.
NEIGHBOUR_POWERS = (0.3, 1.0, 0.7)
PROLINE_PHI = np.radians([-85, -50])
MOST_TWIST = np.radians(6)


def circular(torsions: Array) -> Array:
    return np.concatenate([np.cos(torsions), np.sin(torsions)], -1)


def nearest_states(torsions: Array, means: Array) -> Array:
    return vq(circular(torsions), circular(means))[0]


def draw_torsions(sequence: str, known: Array, count: int, random: np.random.Generator) -> Array:
    """Conformations (count, L, 3) in keeping with the rows of `known` that are not NaN.

    Any stretch of one is a fragment for that position.
    """
    model = tables().torsions
    types = type_indices(f"X{sequence}X")
    likelihood = np.ones((len(sequence), len(model.means)))
    for offset, power in enumerate(NEIGHBOUR_POWERS):
        likelihood *= model.emissions[offset, types[offset : offset + len(sequence)]] ** power
    cis = np.cos(model.means[:, 2]) > 0
    likelihood[np.ix_(types[2:] != ALPHABET.index("P"), cis)] = 0
    for index in np.flatnonzero(~np.isnan(known).any(1)).tolist():
        likelihood[index] = np.eye(len(cis))[nearest_states(known[index, None], model.means)[0]]

    ahead = likelihood.copy()
    for index in range(len(sequence) - 2, -1, -1):
        ahead[index] *= model.transitions @ (ahead[index + 1] / ahead[index + 1].sum())
    states = np.empty((count, len(sequence)), np.int64)
    prior = np.tile(model.transitions.mean(0), (count, 1))
    for index in range(len(sequence)):
        odds = (prior * ahead[index]).cumsum(1)
        states[:, index] = (odds < random.random((count, 1)) * odds[:, -1:]).sum(1)
        prior = model.transitions[states[:, index]]

    spreads = np.minimum(model.spreads, [np.inf, np.inf, MOST_TWIST])
    torsions = random.normal(model.means[states], spreads[states])
    prolines = types[1:-1] == ALPHABET.index("P")
    torsions[:, prolines, 0] = np.clip(torsions[:, prolines, 0], *PROLINE_PHI)
    return torsions
