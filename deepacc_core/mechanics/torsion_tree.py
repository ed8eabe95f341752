"""Atoms built from torsions, and the gradient by those torsions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..amino_acids import ALPHABET, ATOM_COUNTS, ATOM_NAMES, CA, CB, CHI_PATHS, C, N, O
from . import lbfgs
from .chemistry import BEAD, PARENTS, SLOTS, H
from .kernels import (
    Array,
    between,
    bond_frame,
    combined,
    compiled,
    cross,
    dot,
    normalised,
    point,
    push,
)
from .terms import Term, total

PHI, PSI, OMEGA = range(3)
RIGID = -1
BEAD_REACH = 2.4  # Å from Cα, through Cβ
LONGEST_TURN = 0.3  # radians in one step of minimisation


class AtomPlacement(NamedTuple):
    """Atom `new` lies `bond` Å from c, at `angle` to b, and at `offset` plus its torsion to a."""

    a: int
    b: int
    c: int
    new: int
    torsion: int = RIGID
    bond: float = 1.0
    angle: float = 1.0
    offset: float = 0.0


_BEFORE, _NEXT = -SLOTS, SLOTS
# For each torsion, the three atoms that it hangs on; then the slot, bond, angle and offset of each
# atom that it turns. Growing backward, a residue's omega is the one before it.
_FORWARD: dict[int, Any] = {
    PHI: ((_BEFORE + C, N, CA), (C, 1.524, 1.941, 0), (CB, 1.53, 1.927, -2.138),
          (BEAD, BEAD_REACH, 1.927, -2.138)),
    PSI: ((N, CA, C), (_NEXT + N, 1.329, 2.033, 0), (O, 1.231, 2.103, math.pi)),
    OMEGA: ((CA, C, _NEXT + N), (_NEXT + CA, 1.458, 2.124, 0), (_NEXT + H, 1.0, 2.08, math.pi)),
}  # fmt: skip
_BACKWARD: dict[int, Any] = {
    PSI: ((_NEXT + N, C, CA), (N, 1.458, 1.941, 0), (CB, 1.53, 1.923, 2.14),
          (BEAD, BEAD_REACH, 1.923, 2.14)),
    PHI: ((C, CA, N), (_BEFORE + C, 1.329, 2.124, 0), (H, 1.0, 2.08, math.pi)),
    OMEGA: ((CA, N, _BEFORE + C), (_BEFORE + CA, 1.524, 2.033, 0),
            (_BEFORE + O, 1.231, 2.147, math.pi)),
}  # fmt: skip


def backbone_placements(
    residue: int, forward: bool = True, torsions: Iterable[int] | None = None
) -> list[AtomPlacement]:
    """Ideal geometry for what a residue's torsions turn, growing one way along the chain.

    Torsion 3 * i + PHI, PSI or OMEGA is residue i's. Forward, the residue's N and Cα must be
    there, and the next one's are placed; backward, likewise its C and Cα, and the previous one's.
    """
    table, at = _FORWARD if forward else _BACKWARD, residue * SLOTS
    placements = []
    for torsion in table if torsions is None else torsions:
        (a, b, c), *turned = table[torsion]
        index = 3 * residue + torsion - 3 * (torsion == OMEGA and not forward)
        placements += [
            AtomPlacement(at + a, at + b, at + c, at + slot, index, *shape)
            for slot, *shape in turned
        ]
    return placements


def side_chain_placements(residue: int, residue_type: int, first_chi: int) -> list[AtomPlacement]:
    """The atoms beyond Cβ, with torsions from `first_chi`. Their geometry must be measured.

    A proline's ring is rigid.
    """
    code, at = ALPHABET[residue_type], residue * SLOTS
    path = [] if code == "P" else CHI_PATHS.get(code, "").split()
    pivots = [PARENTS[residue_type, ATOM_NAMES[code].index(name)] for name in path]
    placements = []
    for slot in range(CB + 1, ATOM_COUNTS[residue_type]):
        c = PARENTS[residue_type, slot] if code != "P" else slot - 1
        b = PARENTS[residue_type, c]
        torsion = first_chi + pivots.index(c) if c in pivots else RIGID
        placements.append(
            AtomPlacement(at + PARENTS[residue_type, b], at + b, at + c, at + slot, torsion)
        )
    return placements


class TorsionTree:
    """Placements, in an order in which they can be made, and the number of torsions.

    `shapes` (1, placements, 3) are where the atoms lie in their bonds' frames when the torsions are
    0. Each method works on a batch `x` (conformations, atoms, 3), and on its `active` atoms alone
    (conformations or 1, atoms).
    """

    def __init__(self, placements: Sequence[AtomPlacement], torsions: int) -> None:
        table = np.array(placements, float).reshape(-1, len(AtomPlacement._fields))
        self.atoms, self.torsions = table[:, :5].astype(np.int64), torsions
        bond, angle, offset = table[:, 5:].T
        across = bond * np.sin(angle)
        shapes = -bond * np.cos(angle), across * np.cos(offset), across * np.sin(offset)
        self.shapes = np.column_stack(shapes)[None]

    def build(
        self, x: Array, torsions: Array, shapes: Array | None = None, active: Array | None = None
    ) -> Array:
        """Place the atoms in `x`, which must hold those that the tree hangs on, and return it."""
        shapes = self.shapes if shapes is None else shapes
        _build(x, np.ascontiguousarray(torsions), self.atoms, shapes, _every(x, active))
        return x

    def measure(self, x: Array) -> tuple[Array, Array]:
        """Return the torsions and shapes from which `build` gives `x` again.

        A torsion is that of the first atom that it turns.
        """
        shapes = np.zeros((len(x), len(self.atoms), 3))
        torsions = np.zeros((len(x), self.torsions))
        leads = np.zeros(len(self.atoms), bool)
        leads[np.unique(self.atoms[:, 4], return_index=True)[1]] = True
        _measure(x, torsions, self.atoms, shapes, leads)
        return torsions, shapes

    def minimise(
        self,
        x: Array,
        torsions: Array,
        terms: Sequence[Term],
        torsion_terms: Sequence[Term],
        evaluations: int,
        compliance: float | Array,
        shapes: Array | None = None,
        active: Array | None = None,
    ) -> Array:
        """Return the torsions at the lowest energy found, and leave `x` built from them.

        `compliance` is about each torsion's inverse stiffness; one with 0 stays.
        """
        active = _every(x, active)

        def objective(trial: Array) -> tuple[Array, Array]:
            energy, gradient = total(terms, self.build(x, trial, shapes, active))
            strain, slopes = total(torsion_terms, trial)
            _add_torques(x, gradient, slopes, self.atoms, active)
            return energy + strain, slopes

        precondition = lbfgs.diagonal(compliance)
        torsions = lbfgs.minimise(objective, torsions, evaluations, LONGEST_TURN, precondition)
        self.build(x, torsions, shapes, active)
        return torsions


def riders(bonds: Array, known: Array) -> TorsionTree:
    """A rigid tree, to be measured, in which the atoms not `known` ride on their bonded ones.

    It carries hydrogens along when their heavy atoms move. `bonds` is (n, 2).
    """
    partners: list[list[int]] = [[] for _ in known]
    for first, second in np.concatenate([bonds, bonds[:, ::-1]]).tolist():
        if known[second]:
            partners[first].append(second)
    placements = []
    for new in np.flatnonzero(~known).tolist():
        c = partners[new][0]
        b, *others = partners[c]
        placements.append(
            AtomPlacement([*others, *(a for a in partners[b] if a != c)][0], b, c, new)
        )
    return TorsionTree(placements, 0)


def _every(x: Array, active: Array | None) -> Array:
    return np.ones((1, x.shape[1]), bool) if active is None else active


@compiled
def _build(batch: Array, torsions: Array, atoms: Array, shapes: Array, active: Array) -> None:
    for row in range(len(batch)):
        x, shape = batch[row], shapes[min(row, len(shapes) - 1)]
        counted = active[min(row, len(active) - 1)]
        axis = across = normal = (0.0, 0.0, 0.0)
        framed = -1
        for k in range(len(atoms)):
            c, new, torsion = atoms[k, 2], atoms[k, 3], atoms[k, 4]
            if not counted[new]:
                continue
            if c != framed:  # atoms that hang on the same one share its frame
                axis, across, normal = bond_frame(x, atoms[k, 0], atoms[k, 1], c)
                framed = c
                if torsion != RIGID:
                    cosine, sine = (
                        math.cos(torsions[row, torsion]),
                        math.sin(torsions[row, torsion]),
                    )
                    across, normal = (
                        combined(cosine, across, sine, normal),
                        combined(cosine, normal, -sine, across),
                    )
            along = combined(1.0, point(x, c), shape[k, 0], axis)
            aside = combined(shape[k, 1], across, shape[k, 2], normal)
            x[new, 0], x[new, 1], x[new, 2] = combined(1.0, along, 1.0, aside)


@compiled
def _measure(batch: Array, torsions: Array, atoms: Array, shapes: Array, leads: Array) -> None:
    for row in range(len(batch)):
        for k in range(len(atoms)):
            axis, across, normal = bond_frame(batch[row], atoms[k, 0], atoms[k, 1], atoms[k, 2])
            bond, torsion = between(batch[row], atoms[k, 2], atoms[k, 3]), atoms[k, 4]
            p, q, turn = dot(bond, across), dot(bond, normal), 0.0
            if torsion != RIGID:
                if leads[k]:
                    torsions[row, torsion] = math.atan2(q, p)
                turn = torsions[row, torsion]
            shapes[row, k, 0] = dot(bond, axis)
            shapes[row, k, 1] = math.cos(turn) * p + math.sin(turn) * q
            shapes[row, k, 2] = math.cos(turn) * q - math.sin(turn) * p


@compiled
def _add_torques(
    batch: Array, gradients: Array, slopes: Array, atoms: Array, active: Array
) -> None:
    """Pass each atom's force and moment, with those of all that hangs on it, to its parent."""
    moments = np.zeros(batch.shape[1:])
    for row in range(len(batch)):
        x, forces, counted = batch[row], gradients[row], active[min(row, len(active) - 1)]
        for k in range(len(atoms)):
            for axis in range(3):
                moments[atoms[k, 3], axis] = 0
        for k in range(len(atoms) - 1, -1, -1):
            c, new, torsion = atoms[k, 2], atoms[k, 3], atoms[k, 4]
            if counted[new]:
                force = point(forces, new)
                moment = combined(1.0, point(moments, new), 1.0, cross(between(x, c, new), force))
                if torsion != RIGID:
                    slopes[row, torsion] += dot(normalised(between(x, atoms[k, 1], c)), moment)
                push(forces, c, force, 1.0)
                push(moments, c, moment, 1.0)
