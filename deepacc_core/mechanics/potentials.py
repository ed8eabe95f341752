"""Energies that each atom feels by itself: those of fixed atoms, and of a map."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .chemistry import ABSENT, AMIDE_H, AtomTypes
from .force_field import CUTOFF, POLAR_REACH, ForceField, hydrogen_bond, radial_energy
from .kernels import Array, Vector, between, combined, compiled, dot, point, push
from .terms import Term

Potential = Callable[[Array, Array, AtomTypes, Array], Array]
"""Takes coordinates (conformations, atoms, 3), their gradient to add to, the atoms' types and which
of them count (conformations or 1, atoms). Returns each atom's energy (conformations, atoms)."""


def as_term(potential: Potential, atoms: AtomTypes, active: Array) -> Term:
    return lambda x, gradient: potential(x, gradient, atoms, active).sum(1)


def atom_energies(potentials: Sequence[Potential], x: Array, atoms: AtomTypes) -> Array:
    """Return each atom's energy (conformations, atoms) in all the potentials."""
    energies, unused = np.zeros(x.shape[:2]), np.zeros(x.shape)
    for potential in potentials:
        energies += potential(x, unused, atoms, np.ones((1, x.shape[1]), bool))
    return energies


class FixedAtoms(NamedTuple):
    """Atoms (n) that stay. `bonds` (n, 3) lead to each from its parent; 0 if that is unknown."""

    xyz: Array
    bonds: Array
    kinds: Array
    residues: Array  # as in `AtomTypes`; -1 outside the chain

    @staticmethod
    def of(x: Array, atoms: AtomTypes, wanted: Array | bool = True) -> FixedAtoms:
        """The `wanted` ones of the atoms `x` (n, 3) that are present."""
        rows = np.flatnonzero((atoms.kinds != ABSENT) & wanted)
        bonds = x[rows] - x[atoms.parents[rows]]
        return FixedAtoms(x[rows], bonds, atoms.kinds[rows], atoms.residues[rows])

    def take(self, rows: Array) -> FixedAtoms:
        return FixedAtoms(*(column[rows] for column in self))

    def joined(self, other: FixedAtoms) -> FixedAtoms:
        return FixedAtoms(*map(np.concatenate, zip(self, other, strict=True)))


class CellList:
    """Fixed atoms, listed for each cube of `edge` Å within whose reach they lie."""

    def __init__(self, atoms: FixedAtoms, edge: float = 2.0) -> None:
        atoms = atoms.take(np.argsort(atoms.kinds, kind="stable"))  # polar ones last
        xyz = atoms.xyz if len(atoms.xyz) else np.zeros((1, 3))
        low, high = xyz.min(0) - CUTOFF, xyz.max(0) + CUTOFF
        edge = max(edge, float(np.prod(high - low) / 2e6) ** (1 / 3))
        self.box = np.concatenate([low, np.ceil((high - low) / edge), [edge]])
        self.vectors = np.concatenate([atoms.xyz, atoms.bonds], 1).astype(float)
        self.labels = np.column_stack([atoms.kinds, atoms.residues]).astype(np.int64)
        self.starts = np.zeros(int(self.box[3:6].prod()) + 2, np.int64)
        _fill_cells(self.vectors, self.box, self.starts[2:], np.zeros(0, np.uint32))
        np.cumsum(self.starts, out=self.starts)
        self.members = np.empty(self.starts[-1], np.uint32)
        _fill_cells(self.vectors, self.box, self.starts[1:], self.members)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array, Array]:
        return self.box, self.starts, self.members, self.vectors, self.labels

    def potential(self, force_field: ForceField) -> Potential:
        return lambda x, gradient, atoms, active: _in_cells(
            x, gradient, *atoms, active, *self.arrays, *force_field
        )


@compiled
def _gap(coordinate: float, cell: int, edge: float) -> float:
    return max(cell * edge - coordinate, coordinate - (cell + 1) * edge, 0.0) ** 2


@compiled
def _span(coordinate: float, reach: float, edge: float, size: float) -> tuple[int, int]:
    return max(int((coordinate - reach) / edge), 0), int(min((coordinate + reach) / edge + 1, size))


@compiled
def _fill_cells(vectors: Array, box: Array, cursors: Array, members: Array) -> None:
    """Advance each cell's cursor for every atom in reach, and list the atom if there is room."""
    edge = box[6]
    for atom in range(len(vectors)):
        x, y, z = vectors[atom, 0] - box[0], vectors[atom, 1] - box[1], vectors[atom, 2] - box[2]
        first_i, last_i = _span(x, CUTOFF, edge, box[3])
        first_j, last_j = _span(y, CUTOFF, edge, box[4])
        for i in range(first_i, last_i):
            for j in range(first_j, last_j):
                left = CUTOFF**2 - _gap(x, i, edge) - _gap(y, j, edge)
                if left > 0:
                    first_k, last_k = _span(z, math.sqrt(left), edge, box[5])
                    column = int((i * box[4] + j) * box[5])
                    for cell in range(column + first_k, column + last_k):
                        if len(members):
                            members[cursors[cell]] = atom
                        cursors[cell] += 1


@compiled
def cell_range(box: Array, starts: Array, at: Vector) -> tuple[int, int]:
    """Where a `CellList`'s members hold the atoms that may be within reach of a point."""
    i, j, k = (at[0] - box[0]) / box[6], (at[1] - box[1]) / box[6], (at[2] - box[2]) / box[6]
    if not (0 <= i < box[3] and 0 <= j < box[4] and 0 <= k < box[5]):
        return 0, 0
    cell = (int(i) * int(box[4]) + int(j)) * int(box[5]) + int(k)
    return starts[cell], starts[cell + 1]


@compiled
def _in_cells(
    batch: Array, gradients: Array, kinds: Array, parents: Array, residues: Array, active: Array,
    box: Array, starts: Array, members: Array, vectors: Array, labels: Array, table: Array,
    strengths: Array,
) -> Array:  # fmt: skip
    energies = np.zeros(batch.shape[:2])
    for row in range(len(batch)):
        x, gradient, counted = batch[row], gradients[row], active[min(row, len(active) - 1)]
        for a in range(len(kinds)):
            if kinds[a] < 0 or not counted[a]:
                continue
            at, own, residue = point(x, a), kinds[a], residues[a]
            total, force = 0.0, (0.0, 0.0, 0.0)
            first, last = cell_range(box, starts, at)
            for entry in range(first, last):
                b = members[np.uint64(entry)]
                u = combined(1.0, point(vectors, b), -1.0, at)
                squared = dot(u, u) + CUTOFF**2 * (labels[b, 1] == residue)
                energy, slope = radial_energy(table, own, labels[b, 0], squared)
                total, force = total + energy, combined(1.0, force, -slope, u)
            for entry in range(last - 1, first - 1 if own >= AMIDE_H else last, -1):
                b = members[np.uint64(entry)]
                if labels[b, 0] < AMIDE_H:
                    break
                u = combined(1.0, point(vectors, b), -1.0, at)
                strength = strengths[np.uint32(own), np.uint32(labels[b, 0])]
                if (strength != 0) & (dot(u, u) < POLAR_REACH**2) & (labels[b, 1] != residue):
                    bond = vectors[b, 3], vectors[b, 4], vectors[b, 5]
                    quality, by_apart, by_bond, _ = hydrogen_bond(
                        own, labels[b, 0], u, between(x, parents[a], a), bond
                    )
                    total -= strength * quality
                    force = combined(1.0, force, strength, combined(1.0, by_apart, -1.0, by_bond))
                    push(gradient, parents[a], by_bond, strength)
            energies[row, a] = total
            push(gradient, a, force, 1.0)
    return energies


def grid_potential(values: Array, origin: Array, steps: Array, weights: Array) -> Potential:
    """Each atom's energy is its kind's weight times the grid's tricubic value, 0 outside.

    `values[i, j, k]` lies at `origin + (i, j, k) @ steps`. Trilinear values would draw atoms to the
    grid's points.
    """
    values = np.ascontiguousarray(values, np.float32)
    frame = np.vstack([np.linalg.inv(steps).T, origin])
    return lambda x, gradient, atoms, active: _on_grid(
        x, gradient, atoms.kinds, active, values, frame, weights
    )


@compiled
def _cubic(t: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Catmull-Rom weights of the four points around a fraction t of a step, and their slopes."""
    s = 1 - t
    return (
        (-t * s * s / 2, 1 + t * t * (1.5 * t - 2.5), 1 + s * s * (1.5 * s - 2.5), -s * t * t / 2),
        (s * (3 * t - 1) / 2, t * (4.5 * t - 5), s * (5 - 4.5 * s), t * (1 - 3 * s) / 2),
    )


@compiled
def _on_grid(
    batch: Array, gradients: Array, kinds: Array, active: Array, grid: Array, frame: Array,
    weights: Array,
) -> Array:  # fmt: skip
    energies = np.zeros(batch.shape[:2])
    for row in range(len(batch)):
        x, gradient, counted = batch[row], gradients[row], active[min(row, len(active) - 1)]
        for atom in range(len(kinds)):
            if kinds[atom] < 0 or not counted[atom] or weights[kinds[atom]] == 0:
                continue
            at = combined(1.0, point(x, atom), -1.0, point(frame, 3))
            u, v, w = dot(at, point(frame, 0)), dot(at, point(frame, 1)), dot(at, point(frame, 2))
            i, j, k = int(u), int(v), int(w)
            if min(u, v, w) < 1 or min(grid.shape[0] - i, grid.shape[1] - j, grid.shape[2] - k) < 3:
                continue
            (share_u, rise_u), (share_v, rise_v) = _cubic(u - i), _cubic(v - j)
            share_w, rise_w = _cubic(w - k)
            value = by_u = by_v = by_w = 0.0
            for a in range(4):
                for b in range(4):
                    level = rise = 0.0
                    for c in range(4):
                        level += share_w[c] * grid[i + a - 1, j + b - 1, k + c - 1]
                        rise += rise_w[c] * grid[i + a - 1, j + b - 1, k + c - 1]
                    value += share_u[a] * share_v[b] * level
                    by_u += rise_u[a] * share_v[b] * level
                    by_v += share_u[a] * rise_v[b] * level
                    by_w += share_u[a] * share_v[b] * rise
            weight = weights[kinds[atom]]
            energies[row, atom] = weight * value
            slope = combined(by_u, point(frame, 0), by_v, point(frame, 1))
            push(gradient, atom, combined(1.0, slope, by_w, point(frame, 2)), weight)
    return energies
