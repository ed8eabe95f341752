"""Choosing side chains for a backbone, by annealing over rotamers."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.distance import cdist

from ..amino_acids import CA, CB, C, N, O
from ..molecule.geometry import backbone_torsions, length, residue_frames, unit
from .chemistry import ATOM_TYPES, CUTOFF, SLOTS, TABLE_STEP, H
from .kernels import Array, compiled
from .statistics import ROTAMER_BINS, Statistics, torsion_bins

TEMPERATURES = np.array([2.0, 1.0, 0.5, 0.25, 0.1, 0.01])


def with_hydrogens(xyz: Array) -> Array:
    """(L, SLOTS, 3), with amide hydrogens, and 0 for absent atoms."""
    full = np.zeros((len(xyz), SLOTS, 3))
    full[:, : xyz.shape[1]] = np.nan_to_num(xyz)
    outward = unit(xyz[:, N] - xyz[:, CA])
    outward[1:] += unit(xyz[1:, N] - xyz[:-1, C])
    outward[0] += unit(xyz[0, CA] - xyz[0, C])
    full[:, H] = xyz[:, N] + unit(outward)
    return full


@compiled
def _anneal(
    x: Array, kinds: Array, near: Array, reach: Array, first: Array, choices: Array, own: Array,
    table: Array, draws: Array,
) -> None:  # fmt: skip
    around, around_kinds = np.empty((len(x) * SLOTS, 3)), np.empty(len(x) * SLOTS, np.int64)
    for sweep, temperature in enumerate(TEMPERATURES):
        for i in np.argsort(draws[sweep, 0]):
            if first[i + 1] - first[i] < 2:
                continue
            count = 0
            for j in np.flatnonzero(near[i]):
                for b in range(SLOTS):
                    squared = 0.0
                    for axis in range(3):
                        squared += (x[j, b, axis] - x[i, CB, axis]) ** 2
                    bonded = (j == i - 1 and b <= O) or (j == i + 1 and b in (N, H))
                    if kinds[j, b] >= 0 and squared < (reach[i] + 5) ** 2 and not bonded:
                        for axis in range(3):
                            around[count, axis] = x[j, b, axis]
                        around_kinds[count] = kinds[j, b]
                        count += 1
            energies = own[first[i] : first[i + 1]].copy()
            for r in range(len(energies)):
                for a in range(CB + 1, H):
                    if kinds[i, a] < 0:
                        break
                    point, rows, energy = choices[first[i] + r, a], table[kinds[i, a]], 0.0
                    px, py, pz = point[0], point[1], point[2]
                    for b in range(count):
                        squared = (around[b, 0] - px) ** 2 + (around[b, 1] - py) ** 2
                        squared = min(squared + (around[b, 2] - pz) ** 2, CUTOFF**2)
                        energy += rows[around_kinds[b], int(squared * (1 / TABLE_STEP)), 0]
                    energies[r] += energy
            odds = np.cumsum(np.exp((energies.min() - energies) / temperature))
            pick = min(np.searchsorted(odds, draws[sweep, 1, i] * odds[-1]), len(odds) - 1)
            x[i, CB:H] = choices[first[i] + pick, CB:]


def pack(
    types: Array,
    backbone: Array,
    statistics: Statistics,
    table: Array,
    random: np.random.Generator,
    preferred: Array | None = None,
) -> Array:
    """All heavy atoms (L, 14, 3). Side chains in `preferred`, on any backbone, get a head start."""
    counts = np.diff(statistics.first_rotamer)[types]
    first, residue = np.r_[0, counts.cumsum()], np.repeat(np.arange(len(types)), counts)
    rotamer = statistics.first_rotamer[types][residue] + np.arange(len(residue)) - first[residue]
    local = statistics.rotamers[rotamer]
    phi_psi = np.nan_to_num(backbone_torsions(backbone)[:, :2], nan=-math.pi / 2)
    phi, psi = torsion_bins(phi_psi, ROTAMER_BINS)[residue].T
    own = 0.7 * statistics.rotamer_energy[rotamer, phi, psi]
    kinds = ATOM_TYPES[types]
    if preferred is not None:
        theirs = (preferred - preferred[:, CA, None]) @ residue_frames(preferred).swapaxes(1, 2)
        miss = np.nan_to_num(length(local - theirs[residue])[:, CB:]).max(1)
        own += 1.5 * np.minimum(miss, 2)
    choices = local @ residue_frames(backbone)[residue] + backbone[residue, CA, None]
    x = with_hydrogens(backbone)
    x[:, CB:H] = choices[first[:-1], CB:]
    spans = length(local - local[:, CB, None]) * (kinds[residue, :H] >= 0)
    reach = np.maximum.reduceat(spans[:, CB:].max(1), first[:-1])
    near = cdist(x[:, CB], x[:, CA]) < reach[:, None] + reach + 7
    np.fill_diagonal(near, False)
    draws = random.random((len(TEMPERATURES), 2, len(types)))
    _anneal(x, kinds, near, reach, first, choices, own, table, draws)
    return np.where(kinds[:, :H, None] >= 0, x[:, :H], np.nan)
