"""Growing a loop from both anchors at once, and joining the halves that meet.

A few thousand of each half stand for millions of loops, of which only those that close are built.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...amino_acids import CA, CB, C, N
from ...mechanics.chemistry import ABSENT, SLOTS, AtomTypes
from ...mechanics.kernels import Array
from ...mechanics.potentials import atom_energies
from ...mechanics.statistics import RAMACHANDRAN_BINS, torsion_bins
from ...mechanics.torsion_tree import OMEGA, PHI, PSI, AtomPlacement, TorsionTree
from ...molecule.geometry import angle, dihedral, length
from ..tables import tables
from .disulfides import SPAN_OF_THE_BOND
from .loop import Loop

TRIALS = 3  # ways in which each half is continued, of which one survives on average
TEMPERATURE = 2.0
ANCHOR_PLAY = np.radians(10)
PARTNERS, WIDEST_MISS = 12, 2.5  # the other halves tried for each, within so many Å
BOND_ANGLE, ANGLE_PLAY = np.radians(111), np.radians(20)
MOST_USES = 2  # of one half


class _Halves(NamedTuple):
    torsions: Array  # (n, 3 * residues)
    energies: Array
    tips: Array  # (n, atoms, 3): those placed last
    atoms: Array  # which of the loop's atoms those are

    def at(self, residue: int, slot: int) -> Array:
        return self.tips[:, self.atoms.searchsorted(residue * SLOTS + slot)]


def grow(loop: Loop, halves: int, count: int, random: np.random.Generator) -> Array:
    """Return the torsions (count or fewer, 3 * residues) of loops that nearly close and fit."""
    size, pivot = len(loop.span), loop.pivot
    if not loop.closed:
        order = range(size) if loop.before else range(size - 1, -1, -1)
        tails = _grow_half(loop, order, loop.before, halves, random)
        return loop.anchored(tails.torsions[_fittest(tails.energies, count, random)])
    first = _grow_half(loop, range(pivot), True, halves, random)
    second = _grow_half(loop, range(size - 1, pivot, -1), False, halves, random)
    return loop.anchored(_join(loop, first, second, count, random))


def _fittest(energies: Array, count: int, random: np.random.Generator) -> Array:
    """Draw rows by their Boltzmann weights, each once at most, in the order drawn."""
    return np.argsort(energies / TEMPERATURE - random.gumbel(size=len(energies)))[:count]


def _reach_energy(apart: Array, residues: int) -> Array:
    """About -ln of the odds that a free chain of so many residues ends at a point that far off."""
    stretch = np.minimum(apart / (3.5 * residues + 0.8), 0.995) ** 2
    return 1.5 * apart**2 / max(30 * residues - 20, 20) + 0.5 * stretch / (1 - stretch)


def _detour_energy(loop: Loop, tips: Array, residue: int, forward: bool) -> Array | float:
    """What it costs halves whose last Cα are `tips` to bring a cysteine ahead to its partner."""
    assert loop.disulfide
    own, other = loop.disulfide
    steps = (own - loop.span[residue]) * (1 if forward else -1)
    if steps < 0 or other in loop.window:
        return 0.0
    beyond = np.maximum(length(tips - loop.xyz[other, CB]) - SPAN_OF_THE_BOND, 0)
    return TEMPERATURE * (_reach_energy(beyond, steps) if steps else beyond**2)


def _grow_half(
    loop: Loop, residues: range, forward: bool, count: int, random: np.random.Generator
) -> _Halves:
    """Continue every half in several ways at each residue, and keep those that fit."""
    model, size, start = loop.model, len(loop.span), loop.start.reshape(1, -1, 3)
    roots = residues[0] * SLOTS + np.array([N, CA, C])
    halves = _Halves(np.zeros((1, 3 * size)), np.zeros(1), start[:, roots], roots)
    states = previous = np.zeros(1, np.int64)
    for turn, i in enumerate(residues):
        parents = np.arange(TRIALS * count if turn else count) % len(states)
        drawn = model.next_states(i, states[parents], forward, random)
        if turn and not forward:  # the peptide after this residue is built, as cis or as trans
            drawn = np.where(
                model.cis[drawn] == model.cis[previous[parents]], drawn, previous[parents]
            )
        torsions, own = halves.torsions[parents], model.torsions(i, drawn, random)
        torsions[:, 3 * i : 3 * i + 2 + forward] = own[:, : 2 + forward]
        if forward and not turn:
            torsions[:, PSI] = random.normal(loop.known[0, PSI], ANCHOR_PLAY, len(drawn))
        previous = drawn
        if i and not forward:
            previous = model.next_states(i - 1, drawn, False, random)
            torsions[:, 3 * i - 3 + OMEGA] = model.torsions(i - 1, previous, random)[:, OMEGA]

        placements = [one for one in loop.step(i, forward) if 0 <= one.new < size * SLOTS]
        halves = _extend(loop, placements, halves, parents, torsions)
        energies = halves.energies
        tip = i + 1 if forward else i - 1
        if loop.disulfide and 0 <= tip < size:
            energies = energies + _detour_energy(loop, halves.at(tip, CA), tip, forward)
        if loop.closed:
            apart = length(halves.at(tip, CA) - loop.anchors[int(forward)])
            energies = energies + TEMPERATURE * _reach_energy(
                apart, size - 1 - tip if forward else tip
            )
        kept = _fittest(energies, count, random)
        halves = _Halves(torsions[kept], halves.energies[kept], halves.tips[kept], halves.atoms)
        states, previous = drawn[kept], previous[kept]
    return halves


def _extend(
    loop: Loop, placements: list[AtomPlacement], halves: _Halves, parents: Array, torsions: Array
) -> _Halves:
    """Place one residue's atoms on each parent, in an array that holds little else."""
    atoms = np.unique([one[:4] for one in placements])
    old = np.isin(atoms, halves.atoms)
    x = np.zeros((len(parents), len(atoms), 3))
    x[:, old] = halves.tips[:, halves.atoms.searchsorted(atoms[old])][parents]
    local = [AtomPlacement._make((*atoms.searchsorted(one[:4]), *one[4:])) for one in placements]
    TorsionTree(local, torsions.shape[1]).build(x, torsions)
    kinds, bonded_to, residues = (column[atoms] for column in loop.atoms)
    bonded_to = np.minimum(atoms.searchsorted(bonded_to), len(atoms) - 1)
    felt = atom_energies(
        loop.potentials, x, AtomTypes(np.where(old, ABSENT, kinds), bonded_to, residues)
    )
    return _Halves(torsions, halves.energies[parents] + felt.sum(1), x, atoms)


def _join(
    loop: Loop, first: _Halves, second: _Halves, count: int, random: np.random.Generator
) -> Array:
    """Pair halves whose pivot Cα coincide, at a likely bond angle, phi and psi."""
    pivot = loop.pivot
    misses, twos = cKDTree(second.at(pivot, CA)).query(
        first.at(pivot, CA), PARTNERS, distance_upper_bound=WIDEST_MISS
    )
    ones, columns = np.nonzero(np.isfinite(misses))
    twos, misses = twos[ones, columns], misses[ones, columns]
    carbon, nitrogen = (
        (first.at(*atom) - first.at(pivot, CA))[ones] for atom in ((pivot - 1, C), (pivot, N))
    )
    own_carbon, following = (
        (second.at(*atom) - second.at(pivot, CA))[twos] for atom in ((pivot, C), (pivot + 1, N))
    )
    alpha = np.zeros(3)
    phi = dihedral(carbon, nitrogen, alpha, own_carbon)
    psi = dihedral(nitrogen, alpha, own_carbon, following)
    surprises = tables().rotamers.ramachandran[loop.types[pivot]]
    strain = surprises[torsion_bins(phi, RAMACHANDRAN_BINS), torsion_bins(psi, RAMACHANDRAN_BINS)]
    strain = 0.6 * strain + misses**2
    strain += ((angle(nitrogen, alpha, own_carbon) - BOND_ANGLE) / ANGLE_PLAY) ** 2 / 2
    energies = first.energies[ones] + second.energies[twos] + TEMPERATURE * strain

    order = _fittest(energies, 20 * count, random)
    for halves in (ones, twos):
        order = order[_earlier_uses(halves[order]) < MOST_USES]
    order = order[:count]
    torsions = second.torsions[twos[order]]
    torsions[:, : 3 * pivot] = first.torsions[ones[order], : 3 * pivot]
    torsions[:, 3 * pivot + PHI], torsions[:, 3 * pivot + PSI] = phi[order], psi[order]
    return torsions


def _earlier_uses(values: Array) -> Array:
    """For each value, how often it has come before."""
    order = np.argsort(values, kind="stable")
    uses = np.empty(len(values), np.int64)
    uses[order] = np.arange(len(values)) - values[order].searchsorted(values[order])
    return uses
