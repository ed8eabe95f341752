"""Pairs of chains put together in the wrong way, or nearly the right one, with few clashes."""

from __future__ import annotations

from operator import itemgetter

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from ...amino_acids import CA, CB
from ...features.pairs import interface_arrays
from ...molecule.geometry import Floats, unit
from ...molecule.neighbours import close_pairs
from ...molecule.protein import Protein, beta_carbons
from ...refinement.side_chains import roughly_packed
from ..data.targets import Target
from .folders import Decoy, with_coordinates
from .rigid_docking import Body, Field

KINDS = {"bound": 0.1, "nudged": 0.35, "turned": 0.25, "docked": 0.3}
FEWEST_CONTACTS, REPACKED_SHARE = 20, 0.4
INTERFACE = 6.0  # Å between heavy atoms
ROTATIONS, POLISHED = 40, 4


def _pose(
    kind: str, receptor: Body, ligand: Body, random: np.random.Generator
) -> tuple[Rotation, Floats]:
    """A rigid motion of the ligand: near its own place, on its partner's face, or anywhere."""
    own, other, _ = close_pairs(ligand.xyz, receptor.xyz, INTERFACE)
    site, field = ligand.xyz[own].mean(0), Field(receptor, random.uniform(0.1, 1))
    if kind == "nudged":
        size = random.uniform(0.35, 1.15) ** 2
        turn = Rotation.from_rotvec(random.normal(0, 0.4 * size, 3))
        start = turn, site + random.normal(0, 4 * size, 3) - turn.apply(site)
        return field.polished(ligand, start, random, reach=0.3)[1]
    turns = Rotation.random(ROTATIONS, random)
    if kind == "turned":
        field.favour(receptor.xyz[other].mean(0))
        if random.random() < 0.5:  # the right faces, the wrong way round
            outward = unit(ligand.xyz.mean(0) - receptor.xyz.mean(0))
            turns = Rotation.from_rotvec(outward * random.uniform(0.5, 5.8, (ROTATIONS, 1)))
    poses = field.scanned(ligand, turns)[:POLISHED]
    return max((field.polished(ligand, pose, random) for pose in poses), key=itemgetter(0))[1]


def docked(
    longest: int, target: Target, native: Protein, random: np.random.Generator
) -> Decoy | None:
    """Two chains that touch, of `longest` residues together at most, with the smaller one moved."""
    found = interface_arrays(beta_carbons(native.xyz), native.chain_index)
    sizes = np.array([len(chain) for chain in native.chains])[found["interface_chains"]]
    odds = found["interface_contacts"].astype(float) * (sizes.sum(1) <= longest)
    odds[odds < FEWEST_CONTACTS] = 0
    if not odds.any():
        return None
    pair = [native.chains[k] for k in random.choice(found["interface_chains"], p=odds / odds.sum())]
    larger, smaller = sorted(pair, key=len, reverse=True)
    kind, repacked = (
        random.choice(list(KINDS), p=list(KINDS.values())),
        random.random() < REPACKED_SHARE,
    )
    # Side chains that will be repacked are in the way only as far as Cδ.
    firm = slice(CB + 3 if repacked else None)
    xyz = smaller.xyz.astype(float)
    if kind != "bound":
        turn, shift = _pose(str(kind), Body.of(larger, firm), Body.of(smaller, firm), random)
        xyz = xyz @ turn.as_matrix().T + shift
    both = np.concatenate([larger.xyz, xyz])
    if repacked and (faces := _faces(larger.xyz, xyz)).any():
        both = roughly_packed(larger.sequence + smaller.sequence, both, faces, random)
    chains = (
        with_coordinates(larger, both[: len(larger)]),
        with_coordinates(smaller, both[len(larger) :]),
    )
    return Decoy(str(kind), chains if larger is pair[0] else chains[::-1], in_place=False)


def _faces(first: Floats, second: Floats) -> NDArray[np.bool_]:
    own, other, _ = close_pairs(first[:, CA], second[:, CA], 11)
    return np.isin(np.arange(len(first) + len(second)), np.r_[own, len(first) + other])
