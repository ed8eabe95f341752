"""What the start's estogram expects of any other conformation of a loop.

The estogram is a distribution for each true distance, so it gives any conformation an expected
lDDT. The network never sees that conformation, and so cannot be misled by its tidiness.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...comparison.lddt import LDDT_RADIUS, distances, kept_share
from ...mechanics.kernels import Array, between, compiled, dot, push
from ...mechanics.terms import Term
from ...molecule.protein import beta_carbons
from ...prediction.estogram import EDGES

STEP, NEAREST, FARTHEST = 0.5, 3.5, 25.0  # Å
_DISTANCES = np.arange(0, LDDT_RADIUS + 6, STEP)
_SAMPLES = np.arange(0.1, 1, 0.2)  # where in each of the estogram's bins its errors are taken to be
_EDGES = np.concatenate([[-FARTHEST], EDGES, [FARTHEST]])
_ERRORS = (_EDGES[:-1, None] + np.diff(_EDGES)[:, None] * _SAMPLES).ravel()
_CREDIT = np.mean([kept_share(_DISTANCES[:, None] - _DISTANCES + by) for by in (-0.2, 0.2)], 0)


class Expectation(NamedTuple):
    """`credits` (pairs, distances) are each pair's share of the window's mean lDDT."""

    points: Array  # (L, 3): the start's Cβ
    pairs: Array
    credits: Array

    @staticmethod
    def of(xyz: Array, window: range, estogram: Array) -> Expectation:
        """From a chain (L, 14, 3) and its estogram's rows for the window, (15, window, L)."""
        points = beta_carbons(xyz)
        apart = distances(points[window], points)
        own, other = np.nonzero((apart > 0) & (apart < FARTHEST))
        true = apart[own, other, None] - _ERRORS
        odds = np.repeat(estogram[:, own, other].T.astype(float), len(_SAMPLES), 1)
        odds *= (true > NEAREST) & (true < LDDT_RADIUS)
        odds /= len(window) * np.bincount(own, odds.sum(1))[own, None] + 1e-9
        histograms = np.zeros((len(own), len(_DISTANCES)))
        steps = np.clip((true / STEP).round().astype(int), 0, len(_DISTANCES) - 1)
        np.add.at(histograms, (np.arange(len(own))[:, None], steps), odds)
        kept = odds.sum(1) > 0.02 * odds.sum(1).max(initial=0)
        pairs = np.column_stack([own + window.start, other])[kept]
        return Expectation(np.nan_to_num(points), pairs, histograms[kept] @ _CREDIT)

    def lddt(self, xyz: Array) -> Array:
        """Return the window's expected mean lDDT in each of the chains (n, L, 14, 3)."""
        every, points = np.arange(len(self.points)), np.nan_to_num(beta_carbons(xyz), nan=0.0)
        return -self.term(every, every, 1.0)(points.astype(float), np.zeros(points.shape))

    def term(self, residues: Array, atoms: Array, weight: float) -> Term:
        """A reward of `weight` for each unit of lDDT. The `atoms` are the Cβ of the `residues`."""
        points = self.points.astype(float)
        return lambda x, gradient: _reward(
            x, gradient, residues, atoms, points, self.pairs, self.credits, weight
        )


@compiled
def _reward(
    batch: Array, gradients: Array, residues: Array, atoms: Array, points: Array, pairs: Array,
    credits: Array, weight: float,
) -> Array:  # fmt: skip
    energies, pulls = np.zeros(len(batch)), np.zeros(points.shape)
    for row in range(len(batch)):
        for k in range(len(atoms)):
            for axis in range(3):
                points[residues[k], axis], pulls[residues[k], axis] = batch[row, atoms[k], axis], 0
        for k in range(len(pairs)):
            u = between(points, pairs[k, 0], pairs[k, 1])
            distance = math.sqrt(dot(u, u) + 1e-9)
            step = int(distance / STEP)
            if step < credits.shape[1] - 1:
                rise = credits[k, step + 1] - credits[k, step]
                energies[row] -= weight * (credits[k, step] + rise * (distance / STEP - step))
                push(pulls, pairs[k, 0], u, weight * rise / (STEP * distance))
                push(pulls, pairs[k, 1], u, -weight * rise / (STEP * distance))
        for k in range(len(atoms)):
            for axis in range(3):
                gradients[row, atoms[k], axis] += pulls[residues[k], axis]
    return energies
