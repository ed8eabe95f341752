"""Crystal structures with a part swung or pulled out of place, and the rest as it was deposited.

Without these, the network takes a crystal structure's fine geometry as proof that all of it is
right.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ...amino_acids import CA, C, N, O
from ...mechanics.kernels import Array
from ...molecule.geometry import unit
from ...molecule.protein import Protein
from ..data.targets import Target
from .folders import Decoy, with_coordinates
from .templates import LOOP, Template, choose_chain

CLASH = 3.0
PULLED_SHARE, SCATTERED_SHARE = 0.4, 0.08


def _swing(native: Template, xyz: Array, random: np.random.Generator) -> tuple[Array, int]:
    """A loop turned about the line between its ends, or a tail about one bond; and its clashes."""
    size = len(native)
    odds = ((native.secondary == LOOP) + 0.15) / (1 + native.burial)
    centre = int(random.choice(size, p=odds / odds.sum()))
    reach = 2 + int(random.gamma(2, 1.4))
    first, last = centre - reach, centre + reach
    moved = np.zeros(xyz.shape[:2], bool)
    turn = random.uniform(0.5, 2.6)
    if first > 0 and last < size - 1 and random.random() < 0.85:
        moved[first + 1 : last] = moved[first, [C, O]] = moved[last, N] = True
        origin, toward = xyz[first, CA], xyz[last, CA]
    else:
        pivot = min(last, size - 2) if centre < size / 2 else max(first, 1)
        if centre < size / 2:
            moved[:pivot] = True
            origin, toward = xyz[pivot, CA], xyz[pivot, N]
        else:
            moved[pivot + 1 :] = moved[pivot, O] = True
            origin, toward = xyz[pivot, CA], xyz[pivot, C]
        turn *= min(1, 12 / moved[:, CA].sum())
    present = ~np.isnan(xyz[..., 0])
    rotation = Rotation.from_rotvec(unit(toward - origin) * turn * random.choice([-1, 1]))
    swung = xyz.copy()
    swung[moved & present] = rotation.apply(xyz[moved & present] - origin) + origin
    nearest, _ = cKDTree(xyz[~moved & present]).query(swung[moved & present], 1, 0, 2, CLASH)
    return swung, int(np.isfinite(nearest).sum())


def swung(native: Template, random: np.random.Generator) -> Array:
    """Mostly the least clashing of several swings, so that clashes are not the only sign."""
    xyz = native.chain.xyz.astype(float)
    for _ in range(1 + random.poisson(len(native) / 250)):
        tries = 1 if random.random() < 0.2 else 5
        xyz, _ = min((_swing(native, xyz, random) for _ in range(tries)), key=lambda s: s[1])
    return xyz


def pulled(native: Template, random: np.random.Generator) -> Array:
    """A stretch dragged aside, mostly outward, so that its bonds stretch or tear."""
    xyz, size = native.chain.xyz.astype(float), len(native)
    odds = ((native.secondary == LOOP) + 0.3) / (1 + native.burial)
    centre, reach = random.choice(size, p=odds / odds.sum()), 2 + random.gamma(2, 1.4)
    share = np.clip(1 - np.square((np.arange(size) - centre) / reach), 0, 1)
    if random.random() < 0.5:
        share = np.ceil(share)
    outward = unit(xyz[centre, CA] - xyz[:, CA].mean(0))
    pull = unit(outward + random.normal(0, 0.5, 3)) * random.uniform(1.5, 10)
    return xyz + share[:, None, None] * pull


def scattered(native: Template, random: np.random.Generator) -> Array:
    """Single residues, or every residue of a stretch, each moved its own way."""
    size = len(native)
    if random.random() < 0.5:
        moved = random.random(size) < random.uniform(0.02, 0.15)
    else:
        moved = np.abs(np.arange(size) - random.integers(size)) < random.integers(3, 15)
    shifts = random.normal(0, random.uniform(0.6, 3), (size, 1, 3))
    return native.chain.xyz + moved[:, None, None] * shifts


def displaced(
    longest: int, target: Target, native: Protein, random: np.random.Generator
) -> Decoy | None:
    """One chain with a part moved in a randomly chosen way."""
    if not (chain := choose_chain(native, longest, random)):
        return None
    shares = [PULLED_SHARE, SCATTERED_SHARE, 1 - PULLED_SHARE - SCATTERED_SHARE]
    way = (pulled, scattered, swung)[random.choice(3, p=shares)]
    return Decoy(
        way.__name__, (with_coordinates(chain, way(Template(chain), random)),), in_place=True
    )
