"""The energy of two atoms: a table by distance, and a term by direction for hydrogen bonds."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from . import chemistry as kind
from .kernels import Array, Vector, between, combined, compiled, dot, push

CUTOFF = 6.0  # Å
TABLE_STEP = 0.25  # Å²: the table is indexed by squared distance
DISTANCES = np.sqrt(np.arange(0, CUTOFF**2 + 2 * TABLE_STEP, TABLE_STEP))
BOND_FADING = 0.9  # Å past its best length at which a hydrogen bond is gone
POLAR_REACH = 3.75

# Each kind's radius in Å and apolarity; then the cosine between its own bond and a hydrogen bond
# at best, how far that may be missed, and its share of the hydrogen bond's length.
_PROPERTIES = {
    kind.ALIPHATIC: (2.02, 1, 0, 1, 0),
    kind.METHYL: (2.02, 1, 0, 1, 0),
    kind.AROMATIC: (1.9, 1, 0, 1, 0),
    kind.CARBONYL: (1.75, 0.3, 0, 1, 0),
    kind.SULFUR: (1.92, 1, 0, 1, 0),
    kind.THIOL: (1.92, 1, 0, 1, 0),
    kind.AMIDE_N: (1.65, 0.2, 0, 1, 0),
    kind.AMIDE_H: (0.9, 0, 1, 0.8, 0.55),
    kind.AMINE: (1.68, 0, 0.5, 0.65, 1.45),
    kind.GUANIDINIUM: (1.68, 0, 0.5, 0.65, 1.45),
    kind.AMMONIUM: (1.68, 0, 0.35, 0.8, 1.42),
    kind.IMIDAZOLE: (1.58, 0, 0.57, 0.55, 1.42),
    kind.HYDROXYL: (1.58, 0, 0.4, 0.8, 1.35),
    kind.CARBONYL_O: (1.52, 0, 0.75, 0.95, 1.4),
    kind.CARBOXYLATE: (1.52, 0, 0.55, 0.9, 1.35),
    kind.METAL: (1.2, 0, 0, 1, 0),
    kind.WATER: (1.4, 0, 0, 1, 0),
    kind.APOLAR_BEAD: (1.9, 2, 0, 1, 0),
    kind.POLAR_BEAD: (1.75, 0.3, 0, 1, 0),
}
_RADII, _APOLARITY, _BEST_COSINE, _COSINE_RANGE, _BOND_SHARE = np.array(
    [_PROPERTIES[index] for index in range(kind.KINDS)]
).T.copy()
_DONORS = [kind.AMINE, kind.GUANIDINIUM, kind.AMMONIUM]
_ACCEPTORS = [kind.CARBONYL_O, kind.CARBOXYLATE]
_BOTH = [kind.HYDROXYL, kind.IMIDAZOLE]
# Two groups of kinds, the distance at which they bond in Å, and the bond's strength.
_BONDING = (
    (_DONORS, _ACCEPTORS, 2.9, 0.6), (_DONORS, _BOTH, 2.95, 0.35),
    (_BOTH, _ACCEPTORS, 2.72, 0.6), (_BOTH, _BOTH, 2.8, 0.35),
    ([kind.AMIDE_H], _ACCEPTORS, 1.9, 1.3), ([kind.AMIDE_H], _BOTH, 2.05, 0.6),
    ([kind.AMIDE_N], _ACCEPTORS + _BOTH, 3.0, 0), ([kind.THIOL], [kind.THIOL], 2.05, 0.5),
    ([kind.METAL], [*_ACCEPTORS, *_BOTH, kind.THIOL], 2.2, 1.5),
)  # fmt: skip


class ForceField(NamedTuple):
    table: Array  # (kind, kind, step, 2): the energy, and its rise to the next step
    hydrogen_bonds: Array  # (kind, kind): the strength of one that is well aimed

    @staticmethod
    def from_curves(curves: Array, hydrogen_bonds: Array) -> ForceField:
        """`curves` (kind, kind, steps) are energies at `DISTANCES`."""
        table = np.stack([curves[..., :-1], np.diff(curves)], -1)
        return ForceField(table.astype(np.float32), np.ascontiguousarray(hydrogen_bonds, float))


def bond_strengths() -> Array:
    """(kind, kind): the nominal strength of a hydrogen bond, disulfide or metal bond; else 0."""
    return _bond_tables(1.0)[1]


def _bond_tables(radius_scale: float) -> tuple[Array, Array]:
    closest = (_RADII[:, None] + _RADII) * radius_scale
    strengths = np.zeros_like(closest)
    for first, second, distance, strength in _BONDING:
        for cells in (np.ix_(first, second), np.ix_(second, first)):
            closest[cells], strengths[cells] = distance, strength
    return closest, strengths


def plain_curves(
    repulsion: float, attraction: float = 1.0, polar: float | Array = 1.0, radius_scale: float = 1.0
) -> Array:
    """Energies (kind, kind, steps) at `DISTANCES`, in about Rosetta's units.

    Lennard-Jones with a capped wall, deepest between apolar atoms as a stand-in for solvent.
    A hydrogen bond is a well at a shorter distance; the walls of the atoms around keep it straight.
    """
    closest, strengths = _bond_tables(radius_scale)
    ratio = DISTANCES / closest[..., None]
    sixth = np.maximum(ratio, 0.68) ** -6.0
    wall = np.where(ratio < 1, (sixth - 1) ** 2 + 1800 * np.maximum(0.68 - ratio, 0), 0)
    well = np.where(ratio < 1, -1, sixth**2 - 2 * sixth)
    depth = attraction * (0.025 + 0.085 * np.outer(_APOLARITY, _APOLARITY))
    bond = np.exp(-0.5 * (np.maximum(DISTANCES - closest[..., None], 0) / 0.4) ** 2)
    energy = (
        0.11 * repulsion * wall + depth[..., None] * well - (polar * strengths)[..., None] * bond
    )
    # A water gives way to anything that needs its place.
    water = np.square(np.clip(1 - (DISTANCES / 3.0) ** 2, 0, 1)) * 3 * (repulsion > 0)
    energy[kind.WATER] = energy[:, kind.WATER] = np.outer(_RADII > 1, water)
    return energy * np.clip(CUTOFF - DISTANCES, 0, 1)


def plain_force_field(
    repulsion: float = 1.0, radius_scale: float = 1.0, polar: float = 1.0
) -> ForceField:
    """A force field of `plain_curves` alone, whose settings can be varied."""
    curves = plain_curves(repulsion, 1.0, polar, radius_scale)
    return ForceField.from_curves(curves, np.zeros(curves.shape[:2]))


@compiled
def radial_energy(table: Array, first: int, second: int, squared: float) -> tuple[float, float]:
    """The energy of two kinds at a squared distance, and its slope over the distance."""
    place = min(squared, CUTOFF**2) * (1 / TABLE_STEP)
    step = np.uint32(place)
    rise = table[np.uint32(first), np.uint32(second), step, 1]
    energy = table[np.uint32(first), np.uint32(second), step, 0] + (place - step) * rise
    return energy, 2 / TABLE_STEP * rise


@compiled
def _aim(atom_kind: int, bond: Vector, toward: Vector) -> tuple[float, Vector, Vector]:
    """How well an atom's bond points along a unit vector, and the gradients by both."""
    inverse = 1 / math.sqrt(dot(bond, bond) + 1e-6)
    cosine = dot(bond, toward) * inverse
    miss = (cosine - _BEST_COSINE[atom_kind]) / _COSINE_RANGE[atom_kind]
    root = max(1 - miss * miss, 0.0)
    slope = -4 * root * miss / _COSINE_RANGE[atom_kind]
    by_bond = combined(slope * inverse, toward, -slope * cosine * inverse * inverse, bond)
    return root * root, by_bond, combined(slope * inverse, bond, -slope * cosine, toward)


@compiled
def hydrogen_bond(
    first: int, second: int, apart: Vector, first_bond: Vector, second_bond: Vector
) -> tuple[float, Vector, Vector, Vector]:
    """From 0 to 1, how good a hydrogen bond two kinds make; and its gradients by the vectors.

    `apart` goes from the first atom to the second, and each bond from an atom's parent to itself.
    """
    distance = math.sqrt(dot(apart, apart) + 1e-9)
    toward = combined(1 / distance, apart, 0.0, apart)
    excess = max(distance - _BOND_SHARE[first] - _BOND_SHARE[second], 0.0) / BOND_FADING
    root = max(1 - excess * excess, 0.0)
    near, slope = root * root, -4 * root * excess / BOND_FADING
    one, by_first, turn_one = _aim(first, first_bond, toward)
    two, by_second, turn_two = _aim(second, second_bond, combined(-1.0, toward, 0.0, toward))
    turn = combined(near * two / distance, turn_one, -near * one / distance, turn_two)
    return (
        near * one * two,
        combined(slope * one * two, toward, 1.0, turn),
        combined(near * two, by_first, 0.0, turn),
        combined(near * one, by_second, 0.0, turn),
    )


@compiled
def bond_atoms(
    x: Array, gradient: Array, a: int, b: int, kinds: Array, parents: Array, strength: float
) -> float:
    """The energy of a hydrogen bond between two atoms of `x`; adds to `gradient`."""
    quality, by_apart, by_a, by_b = hydrogen_bond(
        kinds[a], kinds[b], between(x, a, b), between(x, parents[a], a), between(x, parents[b], b)
    )
    push(gradient, a, combined(1.0, by_a, -1.0, by_apart), -strength)
    push(gradient, b, combined(1.0, by_b, 1.0, by_apart), -strength)
    push(gradient, parents[a], by_a, strength)
    push(gradient, parents[b], by_b, strength)
    return -strength * quality
