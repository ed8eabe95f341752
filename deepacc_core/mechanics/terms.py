"""Energy terms. An energy is a list of them, and `total` adds it up."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from .kernels import Array, between, compiled, cross, dot, push

Term = Callable[[Array, Array], Array]
"""Takes a batch of coordinates or torsions, adds to their gradient, and returns the energies."""


def total(terms: Sequence[Term], x: Array) -> tuple[Array, Array]:
    """Return the energies (conformations) and their gradient, in the shape of `x`."""
    energy, gradient = np.zeros(len(x)), np.zeros(x.shape)
    for term in terms:
        energy += term(x, gradient)
    return energy, gradient


def springs(pairs: Array, wells: Array) -> Term:
    """Rows of `wells` are (distance, weight, width): harmonic within the width, linear beyond."""
    pairs, wells = np.ascontiguousarray(pairs, np.int64), np.ascontiguousarray(wells, float)
    return lambda x, gradient: _springs(x, gradient, pairs, wells)


@compiled
def _springs(x: Array, gradient: Array, pairs: Array, wells: Array) -> Array:
    energies = np.zeros(len(x))
    for row in range(len(x)):
        for k in range(len(pairs)):
            u = between(x[row], pairs[k, 0], pairs[k, 1])
            distance = math.sqrt(dot(u, u) + 1e-12)
            miss = (distance - wells[k, 0]) / wells[k, 2]
            root = math.sqrt(1 + miss * miss)
            energies[row] += wells[k, 1] * (root - 1)
            slope = wells[k, 1] * miss / (root * wells[k, 2] * distance)
            push(gradient[row], pairs[k, 1], u, slope)
            push(gradient[row], pairs[k, 0], u, -slope)
    return energies


def tethers(atoms: Array, targets: Array, weights: Array | float) -> Term:
    """Each of the `atoms` (n) pays its weight times its squared distance from its target.

    `targets` (n, 3) and `weights` (n) may have a first axis for the conformations.
    """

    def term(x: Array, gradient: Array) -> Array:
        offsets = x[:, atoms] - targets
        pulls = offsets * np.asarray(weights)[..., None]
        gradient[:, atoms] += 2 * pulls
        return np.einsum("cax,cax->c", pulls, offsets)

    return term


def torsion_springs(wanted: Array, weights: Array) -> Term:
    """On torsions: each pays its weight times half its squared distance from where it is wanted."""

    def term(torsions: Array, slopes: Array) -> Array:
        misses = torsions - wanted
        pulls = weights * misses
        slopes += pulls
        return np.einsum("ck,ck->c", pulls, misses) / 2

    return term


def ramachandran(maps: Array, phis: Array, weight: float) -> Term:
    """On torsions: `maps` (n, bins, bins) are -ln p of those at `phis` (n) and the next, psi."""
    maps, phis = np.ascontiguousarray(maps), np.ascontiguousarray(phis, np.int64)
    return lambda torsions, slopes: _ramachandran(torsions, slopes, maps, phis, weight)


@compiled
def _ramachandran(torsions: Array, slopes: Array, maps: Array, phis: Array, weight: float) -> Array:
    energies, bins = np.zeros(len(torsions)), maps.shape[1]
    per_radian = bins / (2 * math.pi)
    for row in range(len(torsions)):
        for i in range(len(phis)):
            u = (torsions[row, phis[i]] + math.pi) * per_radian - 0.5
            v = (torsions[row, phis[i] + 1] + math.pi) * per_radian - 0.5
            a, b = math.floor(u), math.floor(v)
            u, v = u - a, v - b
            a0, a1, b0, b1 = a % bins, (a + 1) % bins, b % bins, (b + 1) % bins
            low_rise, high_rise = (
                maps[i, a0, b1] - maps[i, a0, b0],
                maps[i, a1, b1] - maps[i, a1, b0],
            )
            low, high = maps[i, a0, b0] + v * low_rise, maps[i, a1, b0] + v * high_rise
            energies[row] += weight * (low + u * (high - low))
            slopes[row, phis[i]] += weight * (high - low) * per_radian
            slopes[row, phis[i] + 1] += (
                weight * (low_rise + u * (high_rise - low_rise)) * per_radian
            )
    return energies


def dihedral_springs(quartets: Array, wanted: Array, weights: Array) -> Term:
    """On coordinates: each quartet of atoms pays its weight times 1 - cos of its torsion's miss."""
    quartets = np.ascontiguousarray(quartets, np.int64)
    wells = np.column_stack([np.cos(wanted), np.sin(wanted), weights])
    return lambda x, gradient: np.array(
        [_dihedral_springs(*pair, quartets, wells) for pair in zip(x, gradient, strict=True)]
    )


@compiled
def _dihedral_springs(x: Array, gradient: Array, quartets: Array, wells: Array) -> float:
    energy = 0.0
    for k in range(len(quartets)):
        a, b, c, d = quartets[k, 0], quartets[k, 1], quartets[k, 2], quartets[k, 3]
        first, axis, last = between(x, a, b), between(x, b, c), between(x, c, d)
        m, n = cross(first, axis), cross(axis, last)
        m2, n2, axis2 = dot(m, m) + 1e-9, dot(n, n) + 1e-9, dot(axis, axis) + 1e-9
        span, scale = math.sqrt(axis2), 1 / math.sqrt(m2 * n2)
        cosine, sine = dot(m, n) * scale, span * dot(first, n) * scale
        energy += wells[k, 2] * (1 - cosine * wells[k, 0] - sine * wells[k, 1])
        slope = wells[k, 2] * (sine * wells[k, 0] - cosine * wells[k, 1]) * span
        on_a, on_d = -slope / m2, slope / n2
        p, q = dot(first, axis) / axis2, dot(last, axis) / axis2
        push(gradient, a, m, on_a)
        push(gradient, d, n, on_d)
        push(gradient, b, m, -(1 + p) * on_a)
        push(gradient, b, n, q * on_d)
        push(gradient, c, m, p * on_a)
        push(gradient, c, n, -(1 + q) * on_d)
    return energy
