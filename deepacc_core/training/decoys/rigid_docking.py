"""A small docking program: an FFT scan for buried, greasy contact, then a local search.

After Katchalski-Katzir et al. 1992 (PNAS 89:2195). It is to make plausible poses, not right ones.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates
from scipy.spatial.transform import Rotation

from ...amino_acids import CB, HYDROPATHY, type_indices
from ...molecule.geometry import Floats, length
from ...molecule.protein import Chain

FINE, COARSE = 0.7, 1.4  # Å between the grids' points
MARGIN, CONTACT_WIDTH = 7.0, 2.6  # Å
OVERLAPS = [1.7, 2.6, 3.3]  # Å to the receptor's nearest atom: inside it, pressing, and clear
INSIDE_COST, PRESSING_COST = 9.0, 2.5
SITE_RADIUS = 14.0  # Å
TRIALS, ROUNDS = 40, 14

Pose = tuple[Rotation, Floats]
"""Turn about the origin, then shift."""


class Body(NamedTuple):
    """Atoms (n, 3), and how much each likes to be buried."""

    xyz: Floats
    stickiness: Floats

    @staticmethod
    def of(chain: Chain, slots: slice) -> Body:
        xyz = chain.xyz[:, slots]
        residue, slot = np.nonzero(~np.isnan(xyz[..., 0]))
        grease = HYDROPATHY[type_indices(chain.sequence)][residue] * (slot >= CB)
        return Body(xyz[residue, slot], 1 + 0.1 * grease)


class Field:
    """What a ligand's atom earns at each point around a receptor, whose walls are that `hard`."""

    def __init__(self, receptor: Body, hard: float) -> None:
        self.origin = receptor.xyz.min(0) - MARGIN
        cells = np.rint((receptor.xyz - self.origin) / FINE).astype(int)
        atoms = np.zeros(cells.max(0) + int(MARGIN / FINE), np.float32)
        atoms[tuple(cells.T)] = receptor.stickiness
        costs = [INSIDE_COST, hard * PRESSING_COST, 0]
        self.cost = np.interp(FINE * distance_transform_edt(atoms == 0), OVERLAPS, costs)
        self.reward = np.minimum(130 * gaussian_filter(atoms, CONTACT_WIDTH / FINE), 1.2)

    def favour(self, site: Floats) -> None:
        """Count contacts far from this point less."""
        places = np.moveaxis(np.indices(self.reward.shape, np.float32), 0, -1) * FINE
        self.reward *= np.where(length(places + self.origin - site) < SITE_RADIUS, 1, 0.3)

    def scanned(self, ligand: Body, turns: Rotation) -> list[Pose]:
        """Return the best place for each turn, best first."""
        centre = ligand.xyz.mean(0)
        radius = np.quantile(length(ligand.xyz - centre), 0.9)
        # Soft walls, for few turns are tried; and room for a ligand not to touch both sides.
        earned = (self.reward - 0.35 * self.cost)[::2, ::2, ::2].astype(np.float32)
        shape = [fft.next_fast_len(size + int(2 * radius / COARSE), True) for size in earned.shape]
        spectrum, found = fft.rfftn(earned, shape), []
        for turn in turns:
            atoms = np.zeros(shape, np.float32)
            cells = np.rint(turn.apply(ligand.xyz - centre) / COARSE).astype(int) % shape
            np.add.at(atoms, tuple(cells.T), 1)
            scores = fft.irfftn(spectrum * fft.rfftn(atoms).conj(), shape)
            cell = np.array(np.unravel_index(scores.argmax(), shape))
            cell -= shape * (2 * cell > np.add(shape, earned.shape))
            found.append((scores.max(), turn, self.origin + COARSE * cell - turn.apply(centre)))
        return [(turn, shift) for _, turn, shift in sorted(found, key=lambda each: -each[0])]

    def polished(
        self, ligand: Body, pose: Pose, random: np.random.Generator, reach: float = 1.0
    ) -> tuple[float, Pose]:
        """Return the score and pose after ever smaller random moves, the first of `reach` Å."""
        turn, shift = pose
        xyz = turn.apply(ligand.xyz) + shift
        near = self._at(self.reward, xyz) > 0.01
        if not near.any():
            return 0.0, pose
        xyz, stickiness = xyz[near], ligand.stickiness[near]
        for step in np.geomspace(reach, 0.15, ROUNDS):
            moves = random.normal(0, step, (2, TRIALS, 3))
            moves[:, 0] = 0
            nudges, pivot = Rotation.from_rotvec(moves[0] / 12), xyz.mean(0)
            tried = (xyz - pivot) @ nudges.as_matrix().swapaxes(1, 2) + (pivot + moves[1])[:, None]
            scores = self._at(self.reward, tried) @ stickiness - self._at(self.cost, tried).sum(1)
            best = int(scores.argmax())
            xyz, turn = tried[best], nudges[best] * turn
            shift = nudges[best].apply(shift - pivot) + pivot + moves[1, best]
        return float(scores[best]), (turn, shift)

    def _at(self, grid: Floats, xyz: Floats) -> Floats:
        return map_coordinates(grid, np.moveaxis((xyz - self.origin) / FINE, -1, 0), order=0)
