"""Folding a backbone of ideal geometry in torsion space, under distance restraints."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..amino_acids import ALPHABET, CA, CB, C, N, O
from .chemistry import BEAD, SLOTS, H
from .kernels import Array, between, compiled, dot, push
from .statistics import Statistics
from .terms import Term, ramachandran, springs, torsion_springs
from .torsion_tree import OMEGA, PHI, RIGID, AtomPlacement, TorsionTree, backbone_placements

OMEGA_STIFFNESS, RAMACHANDRAN_WEIGHT = 45.0, 0.6
_SIZE = np.array([1, 2, 4, 5, 7, 0, 6, 4, 5, 4, 4, 4, 3, 5, 7, 2, 3, 3, 10, 8])
_STICKINESS = np.array(
    [
        {"A": 0.4, "Y": 0.7, "T": 0.2, "H": 0.3, "P": 0.2}.get(c, float(c in "CFILMVW"))
        for c in ALPHABET
    ]
)
_PROLINE = ALPHABET.index("P")


@dataclass
class FoldingRestraints:
    """Pairs index atoms as residue * SLOTS + slot; wells are as `terms.springs` takes them."""

    torsions: Array  # (L, 3): phi, psi and omega, to start from and be drawn to
    torsion_weights: Array  # (L)
    pairs: Array
    wells: Array
    collapse: float = 0.0  # how strongly apolar side chains and hydrogen bonds attract
    radius: float = 1e6  # the radius of gyration past which the chain is drawn together


@compiled
def _contacts(
    x: Array, gradient: Array, near: Array, radii: Array, sticky: Array, wall: float, pull: float
) -> float:
    """Soft walls between beads; and wells between apolar beads and for hydrogen bonds."""
    energy = 0.0
    for k in range(len(near)):
        i, j = near[k, 0], near[k, 1]
        centres = between(x, i * SLOTS + CA, j * SLOTS + CA)
        apart = dot(centres, centres)
        if apart < 64:
            for a in (CA, O, BEAD):
                for b in (CA, O, BEAD):
                    u = between(x, i * SLOTS + a, j * SLOTS + b)
                    limit = (radii[i, a] + radii[j, b]) ** 2
                    overlap = 1 - dot(u, u) / limit
                    if overlap > 0:
                        energy += wall * overlap**2
                        push(gradient, j * SLOTS + b, u, -4 * wall * overlap / limit)
                        push(gradient, i * SLOTS + a, u, 4 * wall * overlap / limit)
        if pull == 0:
            continue
        for p, q, depth, flat, edge in (
            (i * SLOTS + BEAD, j * SLOTS + BEAD, 0.6 * sticky[i] * sticky[j], 30.0, 90.0),
            (i * SLOTS + H, j * SLOTS + O, radii[i, H], 4.0, 12.0),
            (j * SLOTS + H, i * SLOTS + O, radii[j, H], 4.0, 12.0),
        ):
            u = between(x, p, q)
            t = max((dot(u, u) - flat) / (edge - flat), 0.0)
            if t < 1:
                energy -= pull * depth * (1 - t * t * (3 - 2 * t))
                slope = pull * depth * 12 * t * (1 - t) / (edge - flat)
                push(gradient, q, u, slope)
                push(gradient, p, u, -slope)
    return energy


def _confine(x: Array, gradient: Array, sticky: Array, radius: float) -> float:
    """Draw an oversized chain together, by its apolar side chains most."""
    beads = x[BEAD::SLOTS]
    offsets = beads - beads.sum(0) / len(beads)
    weights = (sticky + 0.3) / (sticky + 0.3).sum()
    moments = offsets * weights.reshape(-1, 1)
    gyration = math.sqrt((offsets * moments).sum())
    excess = max(gyration - radius, 0.0)
    gradient[BEAD::SLOTS] += 12 * excess / gyration * (moments - moments.sum(0) / len(beads))
    return 6 * excess**2


def _chain(reach: Array) -> tuple[TorsionTree, Array]:
    """A chain whose beads lie `reach` (L) Å from their Cα, and the atoms that it hangs on."""
    first, beta, bead = backbone_placements(0, torsions=[PHI])
    placements = [
        AtomPlacement(C, N, CA, CB, RIGID, *beta[5:]),
        AtomPlacement(C, N, CA, BEAD, RIGID, *bead[5:]),
        AtomPlacement(C, CA, N, H, RIGID, 1.0, 2.08, 2.0),
    ]
    placements += [one for i in range(len(reach)) for one in backbone_placements(i)][3:-2]
    placements = [
        one._replace(bond=reach[one.new // SLOTS]) if one.new % SLOTS == BEAD else one
        for one in placements
        if one.new < len(reach) * SLOTS
    ]
    x = np.zeros((1, len(reach) * SLOTS, 3))
    x[0, CA, 0] = 1.458
    x[0, C, :2] = 1.458 - first.bond * math.cos(first.angle), first.bond * math.sin(first.angle)
    return TorsionTree(placements, 3 * len(reach)), x


def fold(
    types: Array, restraints: FoldingRestraints, statistics: Statistics, effort: int = 90
) -> Array:
    """Return N, CA, C, O and CB (L, 5, 3). Near pairs are satisfied first, and walls come last."""
    size, sticky = _SIZE[types], _STICKINESS[types]
    radii = np.zeros((len(types), SLOTS))
    radii[:, CA], radii[:, O], radii[:, BEAD] = 2.1, 1.4, np.minimum(1.5 + 0.4 * size**0.5, 2.35)
    radii[:, H] = types != _PROLINE  # whether it can donate
    separation = np.abs(np.diff(restraints.pairs // SLOTS)[:, 0])
    stiffness = np.repeat(restraints.torsion_weights[:, None], 3, 1)
    stiffness[:, OMEGA] = OMEGA_STIFFNESS
    torsions = restraints.torsions.reshape(1, -1)
    torsion_terms = [
        torsion_springs(torsions, stiffness.ravel()),
        ramachandran(
            statistics.ramachandran[types], 3 * np.arange(len(types)), RAMACHANDRAN_WEIGHT
        ),
    ]
    tree, x = _chain(np.minimum(0.2 + 1.3 * size**0.5, 2.4))

    def packing(wall: float) -> Term:
        near = cKDTree(x[0, CA::SLOTS]).query_pairs(15, output_type="ndarray")
        near = near[near[:, 1] - near[:, 0] > 2]
        return lambda x, gradient: np.array(
            _contacts(x[0], gradient[0], near, radii, sticky, wall, restraints.collapse)
            + _confine(x[0], gradient[0], sticky, restraints.radius)
        )

    every = len(types)
    for widest, wall in (
        (12, 0.0),
        (40, 0.0),
        (every, 0.0),
        (every, 3.0),
        (every, 12.0),
        (every, 20.0),
    ):
        chosen = separation <= widest
        terms = [springs(restraints.pairs[chosen], restraints.wells[chosen])]
        terms += [packing(wall)] if wall else []
        torsions = tree.minimise(x, torsions, terms, torsion_terms, effort, 1e-3)
    return x.reshape(-1, SLOTS, 3)[:, : CB + 1]
