"""Folding a backbone of ideal geometry in torsion space, under distance restraints."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..amino_acids import ALPHABET, CA, CB, C, N, O
from .kernels import (
    Array,
    between,
    compiled,
    cross,
    descend,
    dot,
    normalised,
    place,
    push,
    restrain_distances,
)
from .statistics import RAMACHANDRAN_BINS, Statistics

# Each residue is N, CA, C, O, CB, the amide H, and one bead for the rest of the side chain.
BEADS = 7
AMIDE, BULK = 5, 6
_SIZE = np.array([1, 2, 4, 5, 7, 0, 6, 4, 5, 4, 4, 4, 3, 5, 7, 2, 3, 3, 10, 8])
_STICKINESS = np.array(
    [
        {"A": 0.4, "Y": 0.7, "T": 0.2, "H": 0.3, "P": 0.2}.get(c, float(c in "CFILMVW"))
        for c in ALPHABET
    ]
)
_PROLINE = ALPHABET.index("P")


@dataclass
class Restraints:
    """Pairs index beads as residue * BEADS + slot; wells are as `restrain_distances` takes them."""

    torsions: Array  # (L, 3): phi, psi and omega, to start from and be drawn to
    torsion_weights: Array  # (L)
    pairs: Array
    wells: Array
    collapse: float = 0.0  # how strongly apolar side chains and hydrogen bonds attract
    radius: float = 1e6  # the radius of gyration past which the chain is drawn together


@compiled
def _build(torsions: Array, reach: Array) -> Array:
    x = np.zeros((len(torsions) * BEADS + 1, 3))
    x[CA, 0], x[C, 0], x[C, 1] = 1.458, 2.009, 1.422
    for i in range(len(torsions)):
        at, following = i * BEADS, (i + 1) * BEADS
        n, ca, c = at + N, at + CA, at + C
        place(x, at + O, n, ca, c, 1.231, 2.108, torsions[i, 1] + math.pi)
        place(x, at + CB, c, n, ca, 1.53, 1.927, -2.138)
        place(x, at + BULK, c, n, ca, reach[i], 1.927, -2.138)
        place(x, at + AMIDE, c, ca, n, 1.0, 2.08, torsions[i, 0] + math.pi)
        if i + 1 < len(torsions):
            place(x, following + N, n, ca, c, 1.329, 2.028, torsions[i, 1])
            place(x, following + CA, ca, c, following + N, 1.458, 2.124, torsions[i, 2])
            place(
                x, following + C, c, following + N, following + CA, 1.524, 1.941, torsions[i + 1, 0]
            )
    return x[:-1]


@compiled
def _contacts(
    x: Array, gradient: Array, near: Array, radii: Array, sticky: Array, wall: float, pull: float
) -> float:
    """Soft walls between beads; and wells between apolar beads and for hydrogen bonds."""
    energy = 0.0
    for k in range(len(near)):
        i, j = near[k, 0], near[k, 1]
        centres = between(x, i * BEADS + CA, j * BEADS + CA)
        apart = dot(centres, centres)
        if apart < 64:
            for a in (CA, O, BULK):
                for b in (CA, O, BULK):
                    u = between(x, i * BEADS + a, j * BEADS + b)
                    limit = (radii[i, a] + radii[j, b]) ** 2
                    overlap = 1 - dot(u, u) / limit
                    if overlap > 0:
                        energy += wall * overlap**2
                        push(gradient, j * BEADS + b, u, -4 * wall * overlap / limit)
                        push(gradient, i * BEADS + a, u, 4 * wall * overlap / limit)
        if pull == 0:
            continue
        for p, q, depth, flat, edge in (
            (i * BEADS + BULK, j * BEADS + BULK, 0.6 * sticky[i] * sticky[j], 30.0, 90.0),
            (i * BEADS + AMIDE, j * BEADS + O, radii[i, AMIDE], 4.0, 12.0),
            (j * BEADS + AMIDE, i * BEADS + O, radii[j, AMIDE], 4.0, 12.0),
        ):
            u = between(x, p, q)
            t = max((dot(u, u) - flat) / (edge - flat), 0.0)
            if t < 1:
                energy -= pull * depth * (1 - t * t * (3 - 2 * t))
                slope = pull * depth * 12 * t * (1 - t) / (edge - flat)
                push(gradient, q, u, slope)
                push(gradient, p, u, -slope)
    return energy


@compiled
def _confine(x: Array, gradient: Array, sticky: Array, radius: float) -> float:
    """Draw an oversized chain together, by its apolar side chains most."""
    beads = x[BULK::BEADS]
    offsets = beads - beads.sum(0) / len(beads)
    weights = (sticky + 0.3) / (sticky + 0.3).sum()
    moments = offsets * weights.reshape(-1, 1)
    gyration = math.sqrt((offsets * moments).sum())
    excess = max(gyration - radius, 0.0)
    gradient[BULK::BEADS] += 12 * excess / gyration * (moments - moments.sum(0) / len(beads))
    return 6 * excess**2


@compiled
def _torques(x: Array, gradient: Array) -> Array:
    """The gradient by torsion: each turns all that follows it about its bond."""
    size = len(x) // BEADS
    result, totals = np.zeros((size, 3)), np.zeros((2, 3))
    for i in range(size - 1, -1, -1):
        at = i * BEADS
        # Atoms join the totals in the order that undoing psi, phi and the omega before frees them.
        for atoms, residue, torsion, start, end in (
            ((O, -1, -1), i, 1, at + CA, at + C),
            ((C, CB, BULK), i, 0, at + N, at + CA),
            ((CA, AMIDE, N), i - 1, 2, at - BEADS + C, at + N),
        ):
            for slot in atoms:
                if slot >= 0:
                    a = at + slot
                    force = (gradient[a, 0], gradient[a, 1], gradient[a, 2])
                    push(totals, 0, force, 1.0)
                    push(totals, 1, cross((x[a, 0], x[a, 1], x[a, 2]), force), 1.0)
            if i > 0 or torsion == 1:
                axis = normalised(between(x, start, end))
                pivot = cross(
                    (x[end, 0], x[end, 1], x[end, 2]), (totals[0, 0], totals[0, 1], totals[0, 2])
                )
                moment = (totals[1, 0], totals[1, 1], totals[1, 2])
                result[residue, torsion] = dot(axis, moment) - dot(axis, pivot)
    return result


@compiled
def _torsion_terms(
    torsions: Array, slopes: Array, wanted: Array, weights: Array, types: Array, maps: Array
) -> float:
    energy, bins = 0.0, RAMACHANDRAN_BINS
    per_radian = bins / (2 * math.pi)
    for i in range(len(torsions)):
        for k in range(3):
            weight = 45.0 if k == 2 else weights[i]
            energy += weight * (1 - math.cos(torsions[i, k] - wanted[i, k]))
            slopes[i, k] += weight * math.sin(torsions[i, k] - wanted[i, k])
        u = (torsions[i, 0] + math.pi) * per_radian - 0.5
        v = (torsions[i, 1] + math.pi) * per_radian - 0.5
        a, b = math.floor(u), math.floor(v)
        u, v, grid = u - a, v - b, maps[types[i]]
        a0, a1, b0, b1 = a % bins, (a + 1) % bins, b % bins, (b + 1) % bins
        low = grid[a0, b0] + v * (grid[a0, b1] - grid[a0, b0])
        high = grid[a1, b0] + v * (grid[a1, b1] - grid[a1, b0])
        rise = (1 - u) * (grid[a0, b1] - grid[a0, b0]) + u * (grid[a1, b1] - grid[a1, b0])
        energy += 0.6 * (low + u * (high - low))
        slopes[i, 0] += 0.6 * (high - low) * per_radian
        slopes[i, 1] += 0.6 * rise * per_radian
    return energy


def fold(types: Array, restraints: Restraints, statistics: Statistics, effort: int = 80) -> Array:
    """N, CA, C, O and CB (L, 5, 3). Near pairs are satisfied first, and the walls come last."""
    size = _SIZE[types]
    reach = np.minimum(0.2 + 1.3 * size**0.5, 2.4)
    radii = np.zeros((len(types), BEADS))
    radii[:, CA], radii[:, O], radii[:, BULK] = 2.1, 1.4, np.minimum(1.5 + 0.4 * size**0.5, 2.35)
    radii[:, AMIDE] = types != _PROLINE  # whether it can donate
    sticky = _STICKINESS[types]
    separation = np.abs(np.diff(restraints.pairs // BEADS)[:, 0])
    torsions = restraints.torsions.ravel()

    def stage(start: Array, widest: int, wall: float, pull: float) -> Array:
        chosen = separation <= widest
        pairs, wells = restraints.pairs[chosen], restraints.wells[chosen]
        near = np.zeros((0, 2), np.int64)
        if wall:
            alpha = _build(start.reshape(-1, 3), reach)[CA::BEADS]
            near = cKDTree(alpha).query_pairs(15, output_type="ndarray")
            near = near[near[:, 1] - near[:, 0] > 2]

        def evaluate(flat: Array) -> tuple[float, Array]:
            angles = flat.reshape(-1, 3)
            x = _build(angles, reach)
            gradient = np.zeros(x.shape)
            energy = restrain_distances(x, gradient, pairs, wells)
            energy += _contacts(x, gradient, near, radii, sticky, wall, pull)
            if wall:
                energy += _confine(x, gradient, sticky, restraints.radius)
            slopes = _torques(x, gradient)
            energy += _torsion_terms(
                angles, slopes, restraints.torsions, restraints.torsion_weights, types,
                statistics.ramachandran,
            )  # fmt: skip
            return energy, slopes.ravel()

        return descend(evaluate, start, effort, 0.3)

    everything, pull = len(types), restraints.collapse
    for settings in (
        (12, 0.0, 0.0), (40, 0.0, 0.0), (everything, 0.0, 0.0), (everything, 3.0, pull),
        (everything, 12.0, pull), (everything, 20.0, pull),
    ):  # fmt: skip
        torsions = stage(torsions, *settings)
    return _build(torsions.reshape(-1, 3), reach).reshape(-1, BEADS, 3)[:, : CB + 1]
