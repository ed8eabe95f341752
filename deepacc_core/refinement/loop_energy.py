"""A stretch of backbone as beads in torsion space, and its coarse energy.

The compiled functions avoid array expressions, each of which adds a second to the first run.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..amino_acids import CA, CB, C, N, O
from ..mechanics.kernels import (
    Array,
    Vector,
    between,
    compiled,
    cross,
    dot,
    normalised,
    place,
    push,
)
from .restraints import Restraints, restraint_energy
from .space import Space, look_up

BEADS = 7  # N, CA, C, O, CB, one for the rest of the side chain, and the amide H
BULK, AMIDE = 5, 6
CLEARANCES = np.array([2.9, 3.6, 3.2, 2.7, 3.5, 3.2, 1.7])  # Å to any other heavy atom
CLASH_WEIGHT = 1.5
BONDED, UNBONDED = 2.2, 3.6  # Å from H to O, between which a hydrogen bond fades


class Loop(NamedTuple):
    """The stretch, with an anchor residue before and after it unless the chain ends there."""

    first: int  # the position in the chain of the first residue, anchors included
    anchored: tuple[bool, bool]
    anchors: Array  # (6, 3): their N, CA and C
    clearances: Array  # (n, BEADS); 0 where there is no bead
    burial: Array  # (n): the reward for each neighbour
    hydrogen_bond: float
    points: Array  # (L, 3): every Cβ of the chain
    space: Space
    restraints: Restraints


@compiled
def _point(x: Array, atom: int) -> Vector:
    return x[atom, 0], x[atom, 1], x[atom, 2]


@compiled
def _frame(x: Array, n: int) -> tuple[Vector, Vector, Vector]:
    along = normalised(between(x, n + CA, n + C))
    normal = normalised(cross(along, between(x, n + CA, n)))
    return along, cross(normal, along), normal


@compiled
def build(loop: Loop, torsions: Array) -> Array:
    """Beads in ideal geometry, grown from the first anchor or else hung on the second."""
    x = np.zeros((len(torsions) * BEADS, 3))
    for atom in (N, CA, C):
        push(x, atom, _point(loop.anchors, atom), 1.0)
    for i in range(len(torsions)):
        at, following = i * BEADS, (i + 1) * BEADS
        n, ca, c = at + N, at + CA, at + C
        place(x, at + O, n, ca, c, 1.231, 2.108, torsions[i, 1] + math.pi)
        place(x, at + CB, c, n, ca, 1.53, 1.927, -2.138)
        place(x, at + BULK, c, n, ca, 2.5, 1.927, -2.138)
        place(x, at + AMIDE, c, ca, n, 1.0, 2.08, torsions[i, 0] + math.pi)
        if i + 1 < len(torsions):
            place(x, following + N, n, ca, c, 1.329, 2.028, torsions[i, 1])
            place(x, following + CA, ca, c, following + N, 1.458, 2.124, torsions[i, 2])
            phi = torsions[i + 1, 0]
            place(x, following + C, c, following + N, following + CA, 1.524, 1.941, phi)
    if loop.anchored[0]:
        return x
    hung, last = np.zeros(x.shape), len(x) - BEADS
    own, wanted = _frame(x, last), _frame(loop.anchors, 3)
    for atom in range(len(x)):
        push(hung, atom, _point(loop.anchors, 3 + CA), 1.0)
        for axis in range(3):
            push(hung, atom, wanted[axis], dot(between(x, last + CA, atom), own[axis]))
    return hung


@compiled
def _overlap(limit: float, distance: float) -> tuple[float, float]:
    depth = max(limit - distance, 0.0)
    return CLASH_WEIGHT * depth * depth, -2 * CLASH_WEIGHT * depth


@compiled
def _hydrogen_bond(strength: float, distance: float) -> tuple[float, float]:
    t = min(max((distance - BONDED) / (UNBONDED - BONDED), 0.0), 1.0)
    return strength * (t * t * (3 - 2 * t) - 1), strength * 6 * t * (1 - t) / (UNBONDED - BONDED)


@compiled
def _among_beads(loop: Loop, x: Array, gradient: Array) -> float:
    total, size = 0.0, len(loop.clearances)
    for i in range(size):
        for j in range(i + 2, size):
            centres = between(x, i * BEADS + CA, j * BEADS + CA)
            if dot(centres, centres) > 56:
                continue
            for a in range(BEADS):
                for b in range(BEADS):
                    vector = between(x, i * BEADS + a, j * BEADS + b)
                    limit = loop.clearances[i, a] * loop.clearances[j, b]
                    if limit == 0 or dot(vector, vector) > UNBONDED * UNBONDED:
                        continue
                    distance = math.sqrt(dot(vector, vector) + 1e-9)
                    if j - i > 2 and min(a, b) == O and max(a, b) == AMIDE:
                        energy, slope = _hydrogen_bond(loop.hydrogen_bond, distance)
                    else:
                        energy, slope = _overlap(math.sqrt(limit), distance)
                    total += energy
                    push(gradient, j * BEADS + b, vector, slope / distance)
                    push(gradient, i * BEADS + a, vector, -slope / distance)
    return total


@compiled
def _in_space(loop: Loop, x: Array, gradient: Array, residue: int) -> float:
    space, at = loop.space, residue * BEADS
    crowd, direction = look_up(space.origin, space.crowd, x, at + BULK)
    total = -loop.burial[residue] * crowd
    push(gradient, at + BULK, direction, -loop.burial[residue])
    for bead in range(BEADS):
        if loop.clearances[residue, bead] == 0:
            continue
        distance, direction = look_up(space.origin, space.distance, x, at + bead)
        energy, slope = _overlap(loop.clearances[residue, bead], distance)
        total += energy
        push(gradient, at + bead, direction, slope)
        if bead == O or bead == AMIDE:  # noqa: SIM109
            partners = space.to_donor if bead == O else space.to_acceptor
            distance, direction = look_up(space.origin, partners, x, at + bead)
            energy, slope = _hydrogen_bond(loop.hydrogen_bond, distance)
            total += energy
            push(gradient, at + bead, direction, slope)
    return total


@compiled
def coarse_energy(loop: Loop, x: Array, gradient: Array, closure: float) -> float:
    """Clashes, burial, hydrogen bonds, restraints and the gap; adds to `gradient`."""
    energy = _among_beads(loop, x, gradient)
    start, stop = int(loop.anchored[0]), len(loop.clearances) - int(loop.anchored[1])
    points, pulls = loop.points.copy(), np.zeros(loop.points.shape)
    for i in range(start, stop):
        energy += _in_space(loop, x, gradient, i)
        beta = i * BEADS + (CB if loop.clearances[i, CB] else CA)
        for axis in range(3):
            points[loop.first + i, axis] = x[beta, axis]
    energy += restraint_energy(points, pulls, loop.restraints, True)
    for i in range(start, stop):
        beta = i * BEADS + (CB if loop.clearances[i, CB] else CA)
        push(gradient, beta, _point(pulls, loop.first + i), 1.0)
    if loop.anchored[0] and loop.anchored[1]:
        gaps, squares = np.zeros((3, 3)), 1.0
        for atom in range(3):
            push(gaps, atom, _point(x, len(x) - BEADS + atom), 1.0)
            push(gaps, atom, _point(loop.anchors, 3 + atom), -1.0)
            squares += dot(_point(gaps, atom), _point(gaps, atom))
        energy += closure * (math.sqrt(squares) - 1)
        for atom in range(3):
            push(gradient, len(x) - BEADS + atom, _point(gaps, atom), closure / math.sqrt(squares))
    return energy


@compiled
def _gather(totals: Array, x: Array, gradient: Array, atom: int, sign: float) -> None:
    push(totals, 0, _point(gradient, atom), sign)
    push(totals, 1, cross(_point(x, atom), _point(gradient, atom)), sign)


@compiled
def torsion_energy(loop: Loop, torsions: Array, closure: float) -> tuple[float, Array]:
    """The energy, and its gradient by torsion: each turns the beads beyond it about its bond."""
    x = build(loop, torsions)
    gradient, totals, slopes = np.zeros(x.shape), np.zeros((2, 3)), np.zeros(torsions.shape)
    energy = coarse_energy(loop, x, gradient, closure)
    if not loop.anchored[0]:  # the far end stays, so the beads before the bond turn the other way
        for atom in range(len(x)):
            _gather(totals, x, gradient, atom, -1.0)
    for i in range(len(torsions) - 1, -1, -1):
        at = i * BEADS
        for beads, residue, torsion, start, end in (
            ((O, -1, -1), i, 1, at + CA, at + C),
            ((C, CB, BULK), i, 0, at + N, at + CA),
            ((CA, AMIDE, N), i - 1, 2, at - BEADS + C, at + N),
        ):
            for bead in beads:
                if bead >= 0:
                    _gather(totals, x, gradient, at + bead, 1.0)
            if i > 0 or torsion == 1:
                axis = normalised(between(x, start, end))
                pivot = cross(_point(x, end), _point(totals, 0))
                slopes[residue, torsion] = dot(axis, _point(totals, 1)) - dot(axis, pivot)
    return energy, slopes
