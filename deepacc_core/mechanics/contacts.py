"""The non-bonded energy among atoms that all may move."""

from __future__ import annotations

import math

import numpy as np

from ..amino_acids import CA, C, N
from .chemistry import BOND_COUNTS, SLOTS, AtomTypes
from .force_field import CUTOFF, POLAR_REACH, ForceField, bond_atoms, radial_energy
from .kernels import Array, between, compiled, dot, push

LIST_REACH = CUTOFF + 0.6  # Å
STALE = 0.9  # Å that an atom moves before the pairs are listed again; the energy fades by CUTOFF
FEWEST_BONDS = 5  # atoms that fewer bonds separate are left to the torsions' own energies
PAIRS_PER_ATOM = 60


class Contacts:
    """A term for residues of these `types`, which keeps a list of near pairs for each conformation.

    `joined[i]` says whether residue i is bonded to the next. A pair counts if one of its atoms is
    `active` (conformations, atoms).
    """

    def __init__(
        self, types: Array, atoms: AtomTypes, joined: Array, force_field: ForceField, active: Array
    ) -> None:
        self.atoms, self.force_field, self.active = atoms, force_field, active
        bonds_to_carbon = np.where(joined[:, None], BOND_COUNTS[types, C], FEWEST_BONDS)
        self.bond_counts = np.stack([bonds_to_carbon.ravel(), BOND_COUNTS[types, N].ravel()])
        room = PAIRS_PER_ATOM * int((active & (atoms.kinds >= 0)).sum(1).max())
        self.pairs = np.empty((len(active), room, 2), np.uint32)
        self.counts = np.zeros(len(active), np.int64)
        self.listed_at = np.full((*active.shape, 3), 1e6)

    def __call__(self, x: Array, gradient: Array) -> Array:
        kinds, parents, _ = self.atoms
        _list_pairs(
            x, self.listed_at, kinds, self.active, self.bond_counts, self.pairs, self.counts
        )
        return _pair_energies(
            x, gradient, self.pairs, self.counts, kinds, parents, *self.force_field
        )


@compiled
def _list_pairs(
    batch: Array, listed_at: Array, kinds: Array, active: Array, bond_counts: Array, pairs: Array,
    counts: Array,
) -> None:  # fmt: skip
    residues = len(kinds) // SLOTS
    members, sizes = np.zeros((residues, SLOTS), np.int64), np.zeros(residues, np.int64)
    radii, moves = np.zeros(residues), np.zeros(residues)
    for row in range(len(batch)):
        x, farthest = batch[row], 0.0
        for a in range(len(kinds)):
            if active[row, a]:
                shift = 0.0
                for axis in range(3):
                    shift += (x[a, axis] - listed_at[row, a, axis]) ** 2
                farthest = max(farthest, shift)
        if farthest < STALE**2:
            continue
        for i in range(residues):
            sizes[i], radii[i], moves[i] = 0, 0.0, 0.0
            for a in range(i * SLOTS, (i + 1) * SLOTS):
                for axis in range(3):
                    listed_at[row, a, axis] = x[a, axis]
                if kinds[a] >= 0:
                    u = between(x, i * SLOTS + CA, a)
                    members[i, sizes[i]], radii[i] = a, max(radii[i], math.sqrt(dot(u, u)))
                    sizes[i] += 1
                    moves[i] += active[row, a]
        count = 0
        for i in range(residues):
            for j in range(i + 1, residues):
                u = between(x, i * SLOTS + CA, j * SLOTS + CA)
                if moves[i] + moves[j] == 0 or dot(u, u) > (radii[i] + radii[j] + CUTOFF) ** 2:
                    continue
                for p in range(sizes[i]):
                    for q in range(sizes[j]):
                        a, b = members[i, p], members[j, q]
                        u = between(x, a, b)
                        bonds = bond_counts[0, a] + 1 + bond_counts[1, b]
                        pairs[row, count, 0], pairs[row, count, 1] = a, b
                        count += (
                            (dot(u, u) < LIST_REACH**2)
                            & (active[row, a] | active[row, b])
                            & ((j > i + 1) | (bonds >= FEWEST_BONDS))
                            & (count < pairs.shape[1] - 1)
                        )
        counts[row] = count


@compiled
def _pair_energies(
    batch: Array, gradients: Array, pairs: Array, counts: Array, kinds: Array, parents: Array,
    table: Array, strengths: Array,
) -> Array:  # fmt: skip
    energies = np.zeros(len(batch))
    for row in range(len(batch)):
        x, gradient, total = batch[row], gradients[row], 0.0
        for k in range(counts[row]):
            a, b = pairs[row, k, 0], pairs[row, k, 1]
            u = between(x, a, b)
            squared = dot(u, u)
            energy, slope = radial_energy(table, kinds[a], kinds[b], squared)
            total += energy
            push(gradient, b, u, slope)
            push(gradient, a, u, -slope)
            strength = strengths[np.uint32(kinds[a]), np.uint32(kinds[b])]
            if (strength != 0) & (squared < POLAR_REACH**2):
                total += bond_atoms(x, gradient, a + 0, b + 0, kinds, parents, strength)  # as int64
        energies[row] = total
    return energies
