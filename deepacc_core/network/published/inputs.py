"""The published network's input: each residue's surroundings as voxels, and five distance maps."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ...amino_acids import ATOM_NAMES, ATOM_SLOTS, CA, N, type_indices
from ...molecule.geometry import unit
from ...molecule.protein import Chain, beta_carbons, virtual_beta_carbons

GRID_POINTS = 24
GRID_WIDTH = 19.2  # Å
REACH = 14.0  # Å from CA
CHANNELS = 20
RESIDUES_AT_ONCE = 16  # 1.1 MB of voxels each

# Each residue's tip atom, then the Rosetta atom type of each side-chain atom in ATOM_NAMES order.
_SIDE_CHAINS = """
A CB  CH3
C SG  CH2 S
D CG  CH2 COO OOC OOC
E CD  CH2 CH2 COO OOC OOC
F CZ  CH2 aroC aroC aroC aroC aroC aroC
G CA
H NE2 CH2 aroC Nhis aroC aroC Ntrp
I CD1 CH1 CH2 CH3 CH3
K NZ  CH2 CH2 CH2 CH2 Nlys
L CG  CH2 CH1 CH3 CH3
M SD  CH2 CH2 S CH3
N CG  CH2 CNH2 ONH2 NH2O
P CG  CH2 CH2 CH2
Q CD  CH2 CH2 CNH2 ONH2 NH2O
R CZ  CH2 CH2 CH2 Narg aroC Narg Narg
S OG  CH2 OH
T OG1 CH1 OH CH3
V CB  CH1 CH3 CH3
W CH2 CH2 aroC aroC aroC Ntrp aroC aroC aroC aroC aroC
Y OH  CH2 aroC aroC aroC aroC aroC aroC OH
X CB  CH3
"""
_CHANNEL_ORDER = (
    "CAbb CH3 CObb Nbb OCbb CH2 aroC Narg CNH2 NH2O ONH2 COO OOC S Nhis Ntrp CH1 Nlys Npro OH"
)
_TIPS = np.zeros(len(ATOM_NAMES), np.int64)
_CHANNEL_OF_SLOT = np.zeros((len(ATOM_NAMES), ATOM_SLOTS), np.int64)
for _row, (_code, _tip, *_types) in enumerate(map(str.split, _SIDE_CHAINS.strip().splitlines())):
    _types = ["Npro" if _code == "P" else "Nbb", "CAbb", "CObb", "OCbb", *_types]
    _TIPS[_row] = ATOM_NAMES[_code].index(_tip)
    _CHANNEL_OF_SLOT[_row, : len(_types)] = [_CHANNEL_ORDER.split().index(name) for name in _types]


def voxels(chain: Chain, at_once: int = RESIDUES_AT_ONCE) -> Iterator[NDArray[np.float32]]:
    """Grids (residues, x, y, z, channel) in each residue's frame, a few residues at a time."""
    xyz = chain.xyz.astype(float)
    present = ~np.isnan(xyz[..., 0])
    atoms, channels = xyz[present], _CHANNEL_OF_SLOT[type_indices(chain.sequence)][present]
    z = unit(virtual_beta_carbons(chain.xyz) - xyz[:, CA])
    x = unit(np.cross(xyz[:, CA] - xyz[:, N], z))
    frames = np.stack([x, np.cross(z, x), z], 1)
    for start in range(0, len(chain), at_once):
        centres = xyz[start : start + at_once, CA]
        residue, atom = np.nonzero(cdist(centres, atoms) <= REACH)
        local = np.einsum("aij,aj->ai", frames[start + residue], atoms[atom] - centres[residue])
        position = (local / GRID_WIDTH + 0.5) * (GRID_POINTS - 1)
        grids = np.zeros((len(centres), *[GRID_POINTS] * 3, CHANNELS), np.float32)
        for step in product((0, 1), repeat=3):
            corner = np.floor(position).astype(int) + step
            inside = ((corner >= 0) & (corner < GRID_POINTS)).all(1)
            cells = residue[inside], *corner[inside].T, channels[atom[inside]]
            np.add.at(grids, cells, (1 - abs(position - corner)[inside]).prod(1))
        yield grids


def distance_maps(chain: Chain) -> NDArray[np.float32]:
    """(L, L, 5), squashed. Cβ stands in for a tip atom that is missing."""
    alpha, beta = chain.xyz[:, CA], beta_carbons(chain.xyz)
    tip = chain.xyz[np.arange(len(chain)), _TIPS[type_indices(chain.sequence)]]
    tip = np.where(np.isnan(tip), beta, tip)
    between = cdist(beta, beta)
    maps = [
        np.maximum(between - 4, 0),
        between,
        cdist(tip, tip),
        cdist(alpha, tip),
        cdist(tip, alpha),
    ]
    return (np.arcsinh(np.stack(maps, -1)) / 3).astype(np.float32)
