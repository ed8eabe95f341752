"""Torsion preferences and rotamers, counted in crystal structures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from ..amino_acids import ALPHABET, ATOM_NAMES, ATOM_SLOTS, CA, CB, CHI_COUNTS, type_indices
from ..molecule.geometry import (
    angle,
    backbone_torsions,
    dihedral,
    length,
    residue_frames,
    side_chain_torsions,
)
from ..molecule.protein import Chain
from .chemistry import BONDS
from .kernels import Array
from .torsion_tree import RIGID, AtomPlacement, TorsionTree

RAMACHANDRAN_BINS = 72
ROTAMER_BINS = 12
MOST_ROTAMERS = 36
_FLAT_END = "DEFHNQWY"  # the last torsion turns a flat group, and has no three wells


class Statistics(NamedTuple):
    ramachandran: Array  # (20, bins, bins): -ln p of phi and psi
    first_rotamer: Array  # (21): where each residue type's rotamers start
    rotamers: Array  # (n, 14, 3), in the residue's frame
    rotamer_energy: Array  # (n, bins, bins): -ln p, given phi and psi


def torsion_bins(angles: Array, bins: int) -> Array:
    return ((angles + np.pi) / (2 * np.pi) * bins).astype(np.int64) % bins


def _density(phi_psi: Array, bins: int, blur: float) -> Array:
    counts = np.zeros((bins, bins))
    np.add.at(counts, tuple(torsion_bins(phi_psi, bins).T), 1)
    return gaussian_filter(counts, blur, mode="wrap")


def _mean_conformer(kind: int, members: Array, chi1_turn: float) -> Array:
    """Mean bonds, angles and torsions keep the geometry that mean points would shrink."""
    placements = []
    for slot in range(CB + 1, len(ATOM_NAMES[ALPHABET[kind]])):
        path = [slot]
        while len(path) < 4:  # toward the backbone; proline's ring is not followed to N
            bonded = np.flatnonzero(BONDS[kind, path[0]])
            path.insert(0, int(bonded[bonded >= (CA if path[0] != CA else 0)][0]))
        a, b, c, d = (members[:, atom] for atom in path)
        torsion = np.angle(np.exp(1j * dihedral(a, b, c, d)).mean()) + chi1_turn * (path[2] == CB)
        shape = float(length(d - c).mean()), float(angle(b, c, d).mean()), float(torsion)
        placements.append(AtomPlacement(path[0], path[1], path[2], slot, RIGID, *shape))
    conformer = np.nan_to_num(members.mean(0, dtype=np.float64))
    return TorsionTree(placements, 0).build(conformer[None], np.zeros((1, 0)))[0]


def _rotamers(
    kind: int, local: Array, chi: Array, phi_psi: Array
) -> tuple[list[Array], list[Array]]:
    code, count = ALPHABET[kind], CHI_COUNTS[kind]
    whole = ~np.isnan(local[:, : len(ATOM_NAMES[code])]).any((1, 2))
    local, chi, phi_psi = local[whole], np.degrees(chi[whole, :count]), phi_psi[whole]
    wells = (chi % 360 // 120).astype(int)
    if code in _FLAT_END:
        wells[:, -1] = (chi[:, -1] + 15) % 360 // 30
    _, group, sizes = np.unique(wells @ 12 ** np.arange(count), False, True, True)
    overall = _density(phi_psi, ROTAMER_BINS, 0.6)
    conformers: list[Array] = []
    energies = []
    turns = (0, -0.2, 0.2) if code in "CFHILTVWY" else (0,)
    for index in np.argsort(-sizes, kind="stable")[: MOST_ROTAMERS // len(turns) + 4]:
        share = sizes[index] / len(group)
        if share < 0.004 and conformers:
            break
        chosen = group == index
        given = (_density(phi_psi[chosen], ROTAMER_BINS, 0.6) + 5 * share) / (overall + 5)
        for turn in turns:
            conformers.append(_mean_conformer(kind, local[chosen][:300], turn))
            energies.append(-np.log(given) + 0.7 * (turn != 0))
    return conformers, energies


def count_statistics(chains: Sequence[Chain]) -> Statistics:
    """`chains` must hold every residue type."""
    xyz = np.concatenate([chain.xyz for chain in chains])
    types = type_indices("".join(chain.sequence for chain in chains))
    phi_psi = np.concatenate([backbone_torsions(chain.xyz)[:, :2] for chain in chains])
    local = (xyz - xyz[:, CA, None]) @ residue_frames(xyz).swapaxes(1, 2)
    chi, inner = side_chain_torsions(types, xyz), ~np.isnan(phi_psi).any(1)
    maps, first, conformers, energies = [], [0], [], []
    for kind in range(len(ALPHABET)):
        chosen = inner & (types == kind)
        density = sum(
            weight * _density(phi_psi[chosen], RAMACHANDRAN_BINS, blur)
            for weight, blur in ((1, 1.6), (0.03, 5), (0.001, 14))
        )
        maps.append(-np.log(density / chosen.sum() + 1e-8))
        found = _rotamers(kind, local[chosen], chi[chosen], phi_psi[chosen])
        conformers += found[0]
        energies += found[1]
        first.append(len(conformers))
    rotamers = np.array(conformers).reshape(-1, ATOM_SLOTS, 3)
    return Statistics(np.array(maps), np.array(first), rotamers, np.array(energies))
