"""Choosing side chains for a backbone from a rotamer library."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..amino_acids import CA, CB
from ..molecule.geometry import backbone_torsions, length, residue_frames
from ..molecule.neighbours import concatenated_ranges
from .annealing import anneal
from .chemistry import ABSENT, ATOM_KINDS, SLOTS, AtomTypes, H, atom_types, with_hydrogens
from .force_field import CUTOFF, POLAR_REACH, ForceField, bond_atoms, radial_energy
from .kernels import Array, between, compiled, dot
from .potentials import CellList, FixedAtoms, Potential, atom_energies
from .statistics import ROTAMER_BINS, Statistics, torsion_bins

SIDE_CHAIN = (np.arange(SLOTS) > CB) & (np.arange(SLOTS) < H)  # the slots that packing moves
TEMPERATURES = np.geomspace(3.0, 0.1, 12)
PRIOR_WEIGHT = 0.7  # of a rotamer's -ln p
MOST_KEPT, WORST_KEPT = 10, 7.0  # a residue's rotamers, and their energy above its best


class Rotamers(NamedTuple):
    """Candidate side chains (n), in ascending order of their residues."""

    residues: Array
    types: Array
    xyz: Array  # (n, SLOTS, 3), of which Cβ and beyond are meant
    priors: Array  # the energy of each conformation as such
    energies: Array  # with what it feels of all but the other side chains

    def take(self, rows: Array) -> Rotamers:
        return Rotamers(*(column[rows] for column in self))

    def joined(self, other: Rotamers) -> Rotamers:
        both = Rotamers(*map(np.concatenate, zip(self, other, strict=True)))
        return both.take(np.argsort(both.residues, kind="stable"))

    @property
    def first(self) -> Array:
        """Where each residue's rotamers start, and the last one's end."""
        changes = np.flatnonzero(self.residues[1:] != self.residues[:-1]) + 1
        return np.concatenate([[0], changes, [len(self.residues)]])

    @property
    def atoms(self) -> AtomTypes:
        """The types of `xyz.reshape(-1, 3)`; only atoms beyond Cβ are present."""
        atoms = atom_types(self.types, self.residues)
        return atoms._replace(kinds=np.where(SIDE_CHAIN, ATOM_KINDS[self.types], ABSENT).ravel())

    def within(self, potentials: Sequence[Potential]) -> Rotamers:
        """With their energies in the potentials added."""
        felt = atom_energies(potentials, self.xyz.reshape(1, -1, 3), self.atoms)
        return self._replace(energies=self.energies + felt.reshape(-1, SLOTS).sum(1))

    def pruned(self, most: int = MOST_KEPT, worst: float = WORST_KEPT) -> Rotamers:
        """Each residue's best, best first."""
        order, first = np.lexsort([self.energies, self.residues]), self.first
        best = np.repeat(first[:-1], np.diff(first))
        energies = self.energies[order]
        kept = (np.arange(len(order)) - best < most) & (energies < energies[best] + worst)
        return self.take(order[kept])


def library_rotamers(
    residues: Array, types: Array, backbone: Array, phi_psi: Array, statistics: Statistics
) -> Rotamers:
    """Every rotamer of residues with these numbers, types and backbones (n, slots, 3).

    Their energies are the library's, given phi and psi (n, 2), which may be NaN.
    """
    counts = np.diff(statistics.first_rotamer)[types]
    owner = np.repeat(np.arange(len(types)), counts)
    rotamer = concatenated_ranges(statistics.first_rotamer[types], counts)
    phi, psi = torsion_bins(np.nan_to_num(phi_psi, nan=-math.pi / 2), ROTAMER_BINS)[owner].T
    xyz = np.zeros((len(owner), SLOTS, 3))
    xyz[:, :H] = statistics.rotamers[rotamer] @ residue_frames(backbone)[owner]
    xyz += backbone[owner, CA, None]
    energies = PRIOR_WEIGHT * statistics.rotamer_energy[rotamer, phi, psi]
    return Rotamers(residues[owner], types[owner], xyz, energies, energies)


def choose_rotamers(
    rotamers: Rotamers, force_field: ForceField, random: np.random.Generator
) -> Array:
    """Return the row of one rotamer for each residue, by annealing. Prune them first."""
    first, (kinds, parents, _) = rotamers.first, rotamers.atoms
    room = len(rotamers.residues) * 12 * int(np.diff(first).max())
    pairs, energies = np.empty((2, room), np.int32), np.empty(room, np.float32)
    x = rotamers.xyz.reshape(-1, 3)
    count = _pair_energies(x, kinds, parents, first, *force_field, pairs, energies)
    return anneal(
        first, rotamers.energies, pairs[:, :count], energies[:count], TEMPERATURES, random
    )


@compiled
def _pair_energies(
    x: Array, kinds: Array, parents: Array, first: Array, table: Array, strengths: Array,
    pairs: Array, energies: Array,
) -> int:  # fmt: skip
    """Fill in the energies between rotamers that touch, and return their number."""
    sizes, radii, unused = np.zeros(first[-1], np.int64), np.zeros(first[-1]), np.zeros(x.shape)
    middles = np.zeros(first[-1], np.int64)
    for r in range(first[-1]):
        while kinds[r * SLOTS + CB + 1 + sizes[r]] >= 0:
            sizes[r] += 1
        middles[r] = r * SLOTS + CB + (sizes[r] + 1) // 2
        for a in range(r * SLOTS + CB + 1, r * SLOTS + CB + 1 + sizes[r]):
            u = between(x, middles[r], a)
            radii[r] = max(radii[r], math.sqrt(dot(u, u)))
    count = 0
    for i in range(len(first) - 1):
        for j in range(i + 1, len(first) - 1):
            u = between(x, first[i] * SLOTS + CB, first[j] * SLOTS + CB)
            if dot(u, u) > min(7 + sizes[first[i]] + sizes[first[j]], 16) ** 2:
                continue
            for r in range(first[i], first[i + 1]):
                for s in range(first[j], first[j + 1]):
                    u = between(x, middles[r], middles[s])
                    if dot(u, u) > (0.6 * (radii[r] + radii[s]) + CUTOFF - 0.5) ** 2:
                        continue
                    energy = 0.0
                    for a in range(r * SLOTS + CB + 1, r * SLOTS + CB + 1 + sizes[r]):
                        for b in range(s * SLOTS + CB + 1, s * SLOTS + CB + 1 + sizes[s]):
                            u = between(x, a, b)
                            energy += radial_energy(table, kinds[a], kinds[b], dot(u, u))[0]
                            strength = strengths[kinds[a], kinds[b]]
                            if (strength != 0) & (dot(u, u) < POLAR_REACH**2):
                                energy += bond_atoms(x, unused, a, b, kinds, parents, strength)
                    if abs(energy) > 0.02 and count < len(energies):
                        pairs[0, count], pairs[1, count], energies[count] = r, s, energy
                        count += 1
    return count


def pack(
    types: Array,
    backbone: Array,
    statistics: Statistics,
    force_field: ForceField,
    random: np.random.Generator,
    preferred: Array | None = None,
) -> Array:
    """Return all heavy atoms (L, 14, 3) of a chain with this backbone (L, 4 or more, 3).

    Side chains in `preferred`, on any backbone, get a head start.
    """
    phi_psi = backbone_torsions(backbone)[:, :2]
    rotamers = library_rotamers(np.arange(len(types)), types, backbone, phi_psi, statistics)
    if preferred is not None:
        local = (preferred - preferred[:, CA, None]) @ residue_frames(preferred).swapaxes(1, 2)
        theirs = (local @ residue_frames(backbone) + backbone[:, CA, None])[rotamers.residues]
        miss = np.nan_to_num(length(rotamers.xyz[:, CB:H] - theirs[:, CB:])).max(1)
        rotamers = rotamers._replace(energies=rotamers.energies + 1.5 * np.minimum(miss, 2))
    x = with_hydrogens(backbone)
    x[:, CB] = rotamers.xyz[rotamers.first[:-1], CB]
    fixed = FixedAtoms.of(x.reshape(-1, 3), atom_types(types), np.tile(~SIDE_CHAIN, len(types)))
    rotamers = rotamers.within([CellList(fixed).potential(force_field)]).pruned()
    x[:, CB:H] = rotamers.xyz[choose_rotamers(rotamers, force_field, random), CB:H]
    return np.where(ATOM_KINDS[types, :H, None] != ABSENT, x[:, :H], np.nan)
