"""One chain in its surroundings: what may move, what is bonded, and what is in the way."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation
from scipy.spatial import cKDTree

from ..amino_acids import ATOM_NAMES, ATOM_SLOTS, CB, UNKNOWN, C, N, O
from ..mechanics.kernels import Array
from ..molecule.geometry import length, peptide_bonds
from ..molecule.protein import Chain
from .side_chains import completed, present_slots

Mask = NDArray[np.bool_]

HINGE = 2  # residues on each side of a selection whose backbone may move
SG = ATOM_NAMES["C"].index("SG")
LONGEST_DISULFIDE = 2.5  # Å
LONGEST_MENDED_BREAK = 5.0
COVALENT, COORDINATED = 1.9, 2.8
TOUCHING, OBSTACLE_REACH = 4.2, 30.0
# An atom in the way keeps its distance in the input, within these bounds.
CLOSEST_APPROACH = (2.6, 3.3)


class Surroundings(NamedTuple):
    """The heavy atoms that are not the chain's own."""

    xyz: Array
    elements: Array
    water: Mask
    metal: Mask


@dataclass(frozen=True, eq=False)
class Site:
    """`chain` has every standard atom. `bonded[i]` joins residues i - 1 and i; ends are True."""

    chain: Chain
    selected: Mask | None
    moving: Mask  # backbone and side chain
    repackable: Mask  # side chains that may give way, the moving ones among them
    held: Mask  # wanted, but bonded to something that has no parameters
    bound: Mask  # touching a ligand or another chain, which the network does not see
    bonded: Mask
    disulfides: Array  # (n, 2)
    obstacles: Array  # (m, 3)
    clearances: Array  # (m)

    @property
    def sequence(self) -> str:
        """With glycine for what is unknown; the rest of such a residue is an obstacle."""
        return self.chain.sequence.replace(UNKNOWN, "G")

    @property
    def rebuildable(self) -> Mask:
        """A disulfide's cysteines may move, but are not rebuilt."""
        return self.moving & ~np.isin(np.arange(len(self.chain)), self.disulfides)


def neighbours_along(residues: Mask, bonded: Mask, reach: int) -> Mask:
    """The residues, and those up to `reach` peptide bonds away."""
    grown = residues.copy()
    for start, stop in pairwise([0, *(np.flatnonzero(~bonded[1:-1]) + 1), len(residues)]):
        grown[start:stop] = binary_dilation(residues[start:stop], iterations=reach)
    return grown


def nearest_distances(xyz: Array, points: Array, reach: float) -> Array:
    """From each atom (..., 3) to the closest point; infinite beyond reach or where absent."""
    there = ~np.isnan(xyz[..., 0])
    found = np.full(there.shape, np.inf)
    found[there] = cKDTree(points).query(xyz[there], distance_upper_bound=reach)[0]
    return found


def atoms_of(xyz: Array) -> Array:
    """The atoms that are present, as (n, 3)."""
    return xyz[~np.isnan(xyz[..., 0])]


def make_site(
    chain: Chain, selected: Mask | None, around: Surroundings, modified: Mask, alternative: Mask
) -> Site:
    """`modified` residues have non-standard atoms; `alternative` ones, several conformers."""
    bonded = _bonded(chain)
    wanted = np.ones(len(chain), bool)
    if selected is not None:
        wanted = neighbours_along(selected, bonded, HINGE)
    pinned = modified | _attached(chain, around) | [code == UNKNOWN for code in chain.sequence]
    moving, disulfides = wanted & ~pinned, _disulfides(chain)
    whole = (np.isnan(chain.xyz[..., 0]) != present_slots(chain.sequence)).all(1)
    repackable = moving | (whole & ~pinned & ~alternative)

    unknown = np.array([code == UNKNOWN for code in chain.sequence])
    obstacles = np.concatenate([around.xyz, atoms_of(chain.xyz[unknown, CB])])
    gaps = nearest_distances(obstacles, atoms_of(chain.xyz[moving]), OBSTACLE_REACH)
    obstacles = obstacles[np.isfinite(gaps)].astype(np.float64)
    gaps = nearest_distances(obstacles, atoms_of(chain.xyz[repackable]), CLOSEST_APPROACH[1])
    return Site(
        chain=replace(chain, xyz=completed(chain.sequence, chain.xyz, moving)),
        selected=selected,
        moving=moving,
        repackable=repackable,
        held=wanted & pinned,
        bound=bound_residues(chain, around),
        bonded=bonded,
        disulfides=disulfides,
        obstacles=obstacles,
        clearances=np.clip(gaps, *CLOSEST_APPROACH),
    )


def bound_residues(chain: Chain, around: Surroundings) -> Mask:
    return nearest_distances(chain.xyz, around.xyz[~around.water], TOUCHING).min(1) < TOUCHING


def _bonded(chain: Chain) -> Mask:
    """A stretched bond between consecutively numbered residues is a fault to mend, not a gap."""
    consecutive = np.diff([residue.number for residue in chain.residues]) == 1
    near = length(chain.xyz[1:, N] - chain.xyz[:-1, C]) < LONGEST_MENDED_BREAK
    return np.concatenate([[True], peptide_bonds(chain.xyz) | (consecutive & near), [True]])


def _disulfides(chain: Chain) -> Array:
    cysteines = np.flatnonzero([code == "C" for code in chain.sequence])
    sulfurs = chain.xyz[cysteines, SG]
    apart = length(sulfurs[:, None] - sulfurs)
    pairs, taken = [], set[int]()
    close = np.argwhere(np.triu(apart < LONGEST_DISULFIDE, 1)).tolist()
    for first, second in sorted(close, key=lambda pair: apart[pair[0], pair[1]]):
        if taken.isdisjoint((first, second)):
            taken.update((first, second))
            pairs.append((cysteines[first], cysteines[second]))
    return np.array(pairs, np.int64).reshape(-1, 2)


def _attached(chain: Chain, around: Surroundings) -> Mask:
    """Residues that bind a metal, or are bonded to a ligand, a cap, another chain or themselves."""
    elements = np.array(
        [
            [name[0] for name in ATOM_NAMES[code]] + [""] * (ATOM_SLOTS - len(ATOM_NAMES[code]))
            for code in chain.sequence
        ]
    )
    donors = np.isin(elements, ["N", "O", "S"])
    reactive = donors.copy()
    reactive[:, C], reactive[:, O] = True, False
    attached = np.zeros(len(chain), bool)
    for own, others, reach in (
        (donors, around.metal, COORDINATED),
        (reactive, ~around.water, COVALENT),
        (elements == "S", around.elements == "S", LONGEST_DISULFIDE),
    ):
        attached |= (own & (nearest_distances(chain.xyz, around.xyz[others], reach) < reach)).any(1)
    if len(chain) > 2 and length(chain.xyz[0, N] - chain.xyz[-1, C]) < COVALENT:
        attached[[0, -1]] = True
    return attached
