"""Pairs of chains put together in the wrong way, or nearly the right one, with few clashes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt
from scipy.spatial.transform import Rotation

from ...amino_acids import CA, CB
from ...features.pairs import interface_arrays
from ...molecule.geometry import Floats, unit
from ...molecule.neighbours import close_pairs
from ...molecule.protein import Protein, beta_carbons
from ...refinement.side_chains import roughly_packed
from ..data.targets import Target
from .folders import Decoy, with_coordinates

KINDS = {"bound": 0.1, "nudged": 0.25, "turned": 0.3, "docked": 0.35}
FEWEST_CONTACTS, REPACKED_SHARE = 20, 0.6
CLASH, CONTACT, INTERFACE = 2.7, 4.8, 6.0  # Å between heavy atoms
POSES, SLIDE_STEP = 40, 0.7


class _Receptor:
    """A grid of 1 Å that gives the distance to the receptor's nearest atom in one look-up."""

    def __init__(self, atoms: Floats, softness: float) -> None:
        self.softness = softness  # the share of touching atoms that may overlap a little
        self.origin = atoms.min(0) - 7
        cells = np.rint(atoms - self.origin).astype(int)
        empty = np.ones(cells.max(0) + 8, bool)
        empty[tuple(cells.T)] = False
        self.distance = distance_transform_edt(empty).astype(np.float32)

    def slide(self, ligand: Floats, outward: Floats, reach: float) -> tuple[float, int]:
        """How far out along the line the ligand comes to rest; and the atoms that then touch."""
        steps = np.arange(reach, -8, -SLIDE_STEP, dtype=np.float32)
        cells = (ligand - self.origin + 0.5).astype("f") + steps[:, None, None] * outward.astype(
            "f"
        )
        index = np.ravel_multi_index(
            tuple(cells.astype(np.int32).T), self.distance.shape, mode="clip"
        )
        gaps = self.distance.take(index)
        touching = (gaps < CONTACT).sum(0)
        blocked = (gaps < CLASH).sum(0) > 2 + self.softness * touching
        last = max(int(blocked.argmax()) - 1, 0) if blocked.any() else int(touching.argmax())
        return float(steps[last]), int(touching[last])


def _pose(
    kind: str, receptor: Floats, ligand: Floats, random: np.random.Generator
) -> tuple[Rotation, Floats]:
    """A rigid motion of the ligand's atoms (n, 3): of several, the one with most contacts."""
    site = ligand[close_pairs(ligand, receptor, INTERFACE)[0]].mean(0)
    centre, outward = ligand.mean(0), unit(ligand.mean(0) - receptor.mean(0))
    grid, poses = _Receptor(receptor, random.uniform(0.04, 0.2)), []
    size, few = random.uniform(0.15, 1) ** 2, ligand[:: len(ligand) // 500 + 1]
    for _ in range(random.integers(1, 6) if kind == "nudged" else random.integers(4, POSES)):
        line, turn, pivot, place = outward, Rotation.random(None, random), centre, site
        if kind == "nudged":
            turn = Rotation.from_rotvec(random.normal(0, 0.35 * size, 3))
            pivot, place = site, site + random.normal(0, 4 * size, 3)
        elif kind == "turned" and random.random() < 0.5:  # the right faces, the wrong way round
            turn, pivot = Rotation.from_rotvec(outward * random.uniform(0.6, 5.7)), site
        elif kind == "docked":
            line, place = unit(random.normal(size=3)), receptor.mean(0)
        shift = place - turn.apply(pivot)
        out, contacts = grid.slide(turn.apply(few) + shift, line, 12 if pivot is site else 60)
        poses.append((contacts, turn, shift + out * line))
    return max(poses, key=lambda pose: pose[0])[1:]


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
    # Side chains that will be repacked are in the way only as far as Cγ.
    firm = slice(CB + 2 if repacked else None)
    xyz = smaller.xyz.astype(float)
    if kind != "bound":
        turn, shift = _pose(kind, _atoms(larger.xyz[:, firm]), _atoms(xyz[:, firm]), random)
        xyz = xyz @ turn.as_matrix().T + shift
    both = np.concatenate([larger.xyz, xyz])
    if repacked and (faces := _faces(larger.xyz, xyz)).any():
        both = roughly_packed(larger.sequence + smaller.sequence, both, faces, random)
    chains = (
        with_coordinates(larger, both[: len(larger)]),
        with_coordinates(smaller, both[len(larger) :]),
    )
    return Decoy(str(kind), chains if larger is pair[0] else chains[::-1], in_place=False)


def _atoms(xyz: Floats) -> Floats:
    return xyz[~np.isnan(xyz[..., 0])]


def _faces(first: Floats, second: Floats) -> NDArray[np.bool_]:
    own, other, _ = close_pairs(first[:, CA], second[:, CA], 11)
    return np.isin(np.arange(len(first) + len(second)), np.r_[own, len(first) + other])
