"""Features that need the backbone alone: distances, angles and secondary structure."""

from __future__ import annotations

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..amino_acids import CA, C, N, O
from ..molecule.geometry import (
    Floats,
    backbone_torsions,
    dihedral,
    length,
    peptide_bonds,
    residue_frames,
    unit,
)
from ..molecule.protein import virtual_beta_carbons

NEIGHBOURS = 18
BREAK_LENGTH = 6  # residues assumed missing at a chain break; numbering is never read


def fade(values: Floats, start: float, end: float) -> Floats:
    """1 before `start`, 0 after `end`. Hard cut-offs would let rounding change the answer."""
    return np.clip((end - values) / (end - start), 0, 1)


def on_circle(angles: Floats) -> Floats:
    """Sines and cosines along the last axis; both 0 for an undefined angle."""
    return np.nan_to_num(np.concatenate([np.sin(angles), np.cos(angles)], -1))


def columns(*parts: NDArray[np.generic]) -> NDArray[np.float32]:
    return np.column_stack(parts).astype(np.float32)


class Backbone:
    """A chain's backbone and its graph of nearest neighbours, blind to residue types."""

    def __init__(self, xyz: NDArray[np.float32]) -> None:
        self.size = len(xyz)
        self.frames = residue_frames(xyz)
        self.bonded = peptide_bonds(xyz)
        self.position = np.r_[0, np.where(self.bonded, 1, 1 + BREAK_LENGTH).cumsum()]
        self.beta = virtual_beta_carbons(xyz)
        self.atoms = np.concatenate([xyz[:, :4], self.beta[:, None]], 1)
        self._complete_oxygens()
        self.distance = cdist(self.beta, self.beta).astype(np.float32)
        np.fill_diagonal(self.distance, 1e3)
        self.neighbours, self.envelope = self._nearest()
        self.offset = self.position[self.neighbours] - self.position[:, None]

    def _complete_oxygens(self) -> None:
        carbon = self.atoms[:, C]
        outward = unit(carbon - self.atoms[:, CA])
        outward[:-1] += unit(carbon[:-1] - self.atoms[1:, N]) * self.bonded[:, None]
        absent = np.isnan(self.atoms[:, O, 0])
        self.atoms[absent, O] = (carbon + 1.23 * unit(outward))[absent]

    def _nearest(self) -> tuple[NDArray[np.int64], Floats]:
        """Each residue's neighbours, with weights that reach 0 where the list is cut."""
        count = min(NEIGHBOURS, self.size - 1)
        order = np.argpartition(self.distance, count, axis=1)[:, : count + 1]
        distance = np.take_along_axis(self.distance, order, 1)
        limit = np.minimum(distance[:, count:], 20)
        kept = max(count, 1)
        return order[:, :kept], np.clip((limit - distance[:, :kept]) / 0.7, 0, 1)

    def local(self, vectors: Floats) -> Floats:
        """Vectors (L, n, 3), each row in its residue's frame."""
        return vectors @ self.frames.swapaxes(1, 2)

    def region(self) -> Floats:
        """(L, L) weights that average over the partners that a residue's lDDT counts."""
        near = fade(self.distance, 11, 17)
        return near / (near.sum(1, keepdims=True) + 1)

    def elastic_covariance(self) -> Floats:
        """How residues move together if contacts are springs (a Gaussian network model)."""
        springs = fade(self.distance, 5, 10).astype(np.float64) ** 2
        stiffness = np.diag(springs.sum(1) + 0.003) - springs
        # Adding a constant stiffens only the motion of the whole chain, which is of no interest.
        return scipy.linalg.inv(stiffness + 1, check_finite=False).astype(np.float32)

    def distance_features(self, covariance: Floats) -> tuple[Floats, Floats]:
        index = np.arange(self.size)
        separation = np.abs(self.position[:, None] - self.position)
        shells = [fade(self.distance, radius - 1.5, radius + 1.5) for radius in (6, 8, 11, 15, 20)]
        counts = np.column_stack([shell.sum(1) for shell in shells])
        remote = np.column_stack(
            [(shells[shell] * (separation > gap)).sum(1) for shell in (1, 3) for gap in (4, 12, 30)]
        )
        mobility = np.diag(covariance)
        strain = mobility[:, None] + mobility - 2 * covariance
        mean_strain = (shells[3] * strain).sum(1) / (counts[:, 3] + 0.1)
        radial = length(self.beta - self.beta.mean(0))
        gyration = np.sqrt(np.mean(radial**2)) + 1
        ends = np.flatnonzero(np.r_[True, ~self.bonded] | np.r_[~self.bonded, True])
        to_end = np.column_stack([index, index[::-1], np.abs(index[:, None] - ends).min(1)])
        nodes = columns(
            counts / [2, 4, 10, 20, 40] - 2,
            np.log1p(remote) / 1.5 - 1,
            np.log(np.column_stack([mobility, mean_strain]) + 0.02) + 1,
            np.minimum(radial / gyration, 3) * 2 - 2,
            np.exp(-to_end / 2) * 2,
            np.exp(-to_end / 10) * 2,
            np.full(self.size, np.log(np.clip(self.size, 30, 600) / 180)),
            np.full(self.size, np.clip(4 * np.log(gyration / (2.4 * self.size**0.38)), -3, 3)),
        )
        distance = np.take_along_axis(self.distance, self.neighbours, 1)[..., None]
        offset = self.offset[..., None]
        edges = [
            np.exp(-(((distance - [3.5, 4.5, 5.5, 6.7, 8, 9.5, 11.5]) / 1.2) ** 2)),
            np.minimum(distance, 20) / 4 - 2,
            offset == [-4, -3, -2, -1, 1, 2, 3, 4],
            np.log(np.clip(np.abs(offset), 1, 100)) / 2 - 1,
            np.sign(offset) / 2,
        ]
        return nodes, np.concatenate(edges, -1, dtype=np.float32)

    def angle_features(self) -> tuple[Floats, Floats]:
        torsions = backbone_torsions(self.atoms)
        phi_psi, alpha = torsions[:, :2], self.atoms[:, CA]
        twist = np.full((self.size, 1), np.nan)
        twist[1:-2, 0] = dihedral(alpha[:-3], alpha[1:-2], alpha[2:-1], alpha[3:])
        crowds = []
        for radius in (10, 18):
            near = fade(self.distance, radius - 3, radius + 3)
            total = near.sum(1, keepdims=True)
            crowds.append((near @ self.beta - total * self.beta) / (total + 1) / (radius / 4))
        crowding = np.stack(crowds, 1)
        nodes = columns(
            on_circle(np.column_stack([torsions, np.roll(torsions[:, 2], 1), twist])),
            on_circle(np.column_stack([2 * phi_psi, 3 * phi_psi, phi_psi.sum(1)])),
            self.local(crowding).reshape(self.size, -1),
            length(crowding),
        )
        near_alpha = alpha[self.neighbours]
        arms = [unit(self.atoms[:, slot] - alpha) for slot in (N, C)]
        arms += [unit(self.beta - alpha), unit(self.atoms[:, O] - self.atoms[:, C])]
        toward = near_alpha - alpha[:, None]
        from_neighbour = np.einsum("lkij,lkj->lki", self.frames[self.neighbours], -toward)
        edges = [
            np.clip(self.local(toward) / 5, -4, 4),
            np.clip(from_neighbour / 5, -4, 4),
            *(self.local(arm[self.neighbours]) for arm in arms),
        ]
        return nodes, np.concatenate(edges, -1, dtype=np.float32)

    def secondary_structure_features(self) -> tuple[Floats, Floats]:
        """Kabsch and Sander's hydrogen bonds, and the turns and bridges that they make."""
        nitrogen, carbon, oxygen = (self.atoms[:, slot] for slot in (N, C, O))
        hydrogen = nitrogen.copy()
        hydrogen[1:] += unit(carbon - oxygen)[:-1] * self.bonded[:, None]

        def closeness(donor: Floats, acceptor: Floats) -> Floats:
            return 1 / np.maximum(length(donor[:, None] - acceptor[self.neighbours]), 1.5)

        energy = 27.9 * (
            closeness(nitrogen, oxygen) + closeness(hydrogen, carbon)
            - closeness(hydrogen, oxygen) - closeness(nitrogen, carbon)
        )  # fmt: skip
        donated = np.clip(-energy, 0, 4) / 2 * self.envelope * (np.abs(self.offset) > 1)
        i, j = np.arange(1, self.size + 1)[:, None], self.neighbours + 1
        strength = np.zeros((self.size + 2, self.size + 2), np.float32)
        strength[i, j] = donated
        accepted = strength[j, i]

        def both(first: Floats, second: Floats) -> Floats:
            return 1 - fade(np.minimum(first, second), 0.15, 0.4)

        parallel = both(strength[j, i - 1], strength[i + 1, j])
        parallel += both(strength[i, j - 1], strength[j + 1, i])
        antiparallel = both(donated, accepted)
        antiparallel += both(strength[j + 1, i - 1], strength[i + 1, j - 1])
        bonds = np.stack([donated, accepted], -1)
        bridges = (
            np.stack([parallel, antiparallel], -1)
            * (self.envelope * (np.abs(self.offset) > 2))[..., None]
        )
        separation = np.abs(self.offset)[..., None]
        kinds = (separation == 3, separation == 4, separation == 5, separation > 5)
        nodes = columns(bonds.max(1), bridges.sum(1), *((bonds * kind).sum(1) for kind in kinds))
        return nodes, np.concatenate([bonds, bridges], -1, dtype=np.float32)
