"""All-atom Cartesian minimisation that keeps the bonds, angles and rings of a reference."""

from __future__ import annotations

import math
from functools import cache
from itertools import combinations

import numpy as np
from scipy.spatial import cKDTree

from ..amino_acids import ALPHABET, CA, CB, C, N, O
from ..molecule.geometry import dihedral, length
from .chemistry import ATOM_TYPES, BOND_COUNTS, BONDS, CUTOFF, SLOTS, TABLE_STEP, H
from .kernels import Array, between, compiled, cross, descend, dot, push, restrain_distances
from .packing import with_hydrogens

BOND_STIFFNESS, ANGLE_STIFFNESS = 400.0, 110.0
FLAT, PEPTIDE, CHI, PHI_PSI = 60.0, 14.0, 2.0, 2.0


@cache
def _bonded_terms(kind: int, following: int) -> tuple[Array, Array]:
    """Terms that touch a residue and reach no further than the next: atoms, then a stiffness."""
    bonds = np.zeros((2 * SLOTS, 2 * SLOTS), bool)
    bonds[:SLOTS, :SLOTS] = BONDS[kind]
    if following >= 0:
        bonds[SLOTS:, SLOTS:] = BONDS[following]
        bonds[C, SLOTS + N] = bonds[SLOTS + N, C] = True
    partners = [np.flatnonzero(row).tolist() for row in bonds]
    code = ALPHABET[kind]
    springs, torsions = [], []
    for b, around in enumerate(partners):
        springs += [(b, c, BOND_STIFFNESS) for c in around if b < c and b < SLOTS]
        springs += [
            (a, c, ANGLE_STIFFNESS) for a, c in combinations(around, 2) if min(a, b) < SLOTS
        ]
        if len(around) == 3 and min(around[0], b) < SLOTS:
            torsions.append((around[0], around[1], b, around[2], FLAT))
        for c in (c for c in around if c > b and b < SLOTS):
            ring = code in "FHWY" and b > CB or code == "R" and b > CB + 2
            stiffness = FLAT / 2 if ring else PEPTIDE if c == SLOTS + N else CHI
            ends = [(a, d) for a in around for d in partners[c] if a not in (c, d) and d != b]
            if c <= O:
                ends, stiffness = ends[:1], PHI_PSI
            torsions += [(a, b, c, d, stiffness) for a, d in ends[:: max(len(ends) - 1, 1)]]
    return np.array(springs), np.array(torsions)


@compiled
def _restrain_torsions(x: Array, gradient: Array, quartets: Array, wells: Array) -> float:
    """Rows of `wells` are the wanted torsion's cosine and sine, and a stiffness."""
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


@compiled
def _pair_energy(x: Array, gradient: Array, pairs: Array, kinds: Array, table: Array) -> float:
    energy = 0.0
    for k in range(len(pairs)):
        a, b = pairs[k, 0], pairs[k, 1]
        u = between(x, a, b)
        place = min(dot(u, u), CUTOFF**2) * (1 / TABLE_STEP)
        step = np.uint32(place)
        rise = table[kinds[a], kinds[b], step, 1]
        energy += table[kinds[a], kinds[b], step, 0] + (place - step) * rise
        push(gradient, b, u, 2 / TABLE_STEP * rise)
        push(gradient, a, u, -2 / TABLE_STEP * rise)
    return energy


class Minimiser:
    """For one unbroken chain; `reference` (L, 14, 3) has every heavy atom, in good geometry."""

    def __init__(self, types: Array, reference: Array, stiffness: float = 1.0) -> None:
        self.types = types
        self.present = ATOM_TYPES[types] >= 0
        self.kinds = ATOM_TYPES[types][self.present].astype(np.uint32)
        self.residue, self.slot = np.nonzero(self.present)
        row_of = (self.present.cumsum() - 1).astype(np.uint32)
        terms = [_bonded_terms(*pair) for pair in zip(types, [*types[1:], -1], strict=True)]

        def gathered(part: int) -> tuple[Array, Array]:
            rows = np.concatenate([term[part] for term in terms])
            offsets = np.repeat(np.arange(len(types)) * SLOTS, [len(t[part]) for t in terms])
            return row_of[rows[:, :-1].astype(int) + offsets[:, None]], rows[:, -1] * stiffness

        x = with_hydrogens(reference)[self.present]
        self.springs, weights = gathered(0)
        rest = length(x[self.springs[:, 0]] - x[self.springs[:, 1]])
        self.spring_wells = np.column_stack([rest, weights, np.ones(len(rest))])
        self.quartets, weights = gathered(1)
        angles = dihedral(*x[self.quartets.T])
        self.torsion_wells = np.column_stack([np.cos(angles), np.sin(angles), weights])

    def _near_pairs(self, x: Array, moving: Array) -> Array:
        pairs = cKDTree(x).query_pairs(CUTOFF, output_type="ndarray")
        a, b = pairs.T
        apart = self.residue[b] - self.residue[a]
        counts = BOND_COUNTS[self.types[self.residue], self.slot]
        far = counts[a, C] + counts[b, N] > 3
        keep = ((apart > 1) | ((apart == 1) & far)) & (moving[a] | moving[b])
        return pairs[keep].astype(np.uint32)

    def run(
        self, xyz: Array, table: Array, iterations: int, tether: float, moving: Array | None = None
    ) -> Array:
        """`tether` holds each CA near its start; only residues in `moving` move."""
        full = with_hydrogens(xyz)
        start = full[self.present]
        free = np.ones(len(start), bool) if moving is None else moving[self.residue]
        pairs, alphas = self._near_pairs(start, free), np.flatnonzero(self.slot == CA)
        fixed, anchors = np.flatnonzero(~free), start[alphas]

        def evaluate(flat: Array) -> tuple[float, Array]:
            x = flat.reshape(-1, 3)
            gradient, drift = np.zeros_like(x), x[alphas] - anchors
            gradient[alphas] = tether * drift
            energy = tether / 2 * float(np.vdot(drift, drift))
            energy += restrain_distances(x, gradient, self.springs, self.spring_wells)
            energy += _restrain_torsions(x, gradient, self.quartets, self.torsion_wells)
            energy += _pair_energy(x, gradient, pairs, self.kinds, table)
            gradient[fixed] = 0
            return energy, gradient.ravel()

        full[self.present] = descend(evaluate, start.ravel(), iterations, 0.25).reshape(-1, 3)
        return np.where(self.present[:, :H, None], full[:, :H], np.nan)
