"""Residues as a sparse graph: each one's nearest neighbours, region and stretch of chain."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA, C, N, O
from ..molecule.geometry import Floats, peptide_bonds, residue_frames, unit
from ..molecule.neighbours import close_pairs
from ..molecule.protein import virtual_beta_carbons
from .columns import Arrays, fade

NEIGHBOURS = 18
FARTHEST_NEIGHBOUR = 20.0  # Å
REGION = (11.0, 17.0)  # Å between Cβ atoms, over which a partner's weight in a region falls to 0
STRETCH = 4  # residues on each side
BREAK_LENGTH = 6  # residues assumed missing at a chain break; numbering is never read
CHAIN_SPACING = 1000  # in `position`, so that another chain is farther than any class can tell
BLOCK = 32  # residues whose regions are one dense matrix


class Graph:
    """The backbones of `xyz` (L, 14, 3), blind to residue types.

    `partners` (L, n) lists the residues within a region's reach of each, nearest first, and
    `distance` how far they are. Rows are padded with the residue itself, at 20 Å. The first 18
    are its `neighbours`.
    """

    def __init__(self, xyz: NDArray[np.float32], chains: NDArray[np.int64]) -> None:
        self.size, self.chains = len(xyz), chains
        self.frames = residue_frames(xyz)
        self.bonded = peptide_bonds(xyz)
        self.same_chain = np.diff(chains) == 0
        steps = np.where(self.same_chain, 1 + BREAK_LENGTH, CHAIN_SPACING)
        self.position = np.r_[0, np.where(self.bonded, 1, steps).cumsum()]
        self.beta = virtual_beta_carbons(xyz)
        self.atoms = np.concatenate([xyz[:, :4], self.beta[:, None]], 1)
        self._complete_oxygens()
        self._find_partners()
        self._find_neighbours()
        near = fade(self.distance, *REGION)
        self.region = near / (near.sum(1, keepdims=True) + 1)

    def _complete_oxygens(self) -> None:
        carbon = self.atoms[:, C]
        outward = unit(carbon - self.atoms[:, CA])
        outward[:-1] += unit(carbon[:-1] - self.atoms[1:, N]) * self.bonded[:, None]
        absent = np.isnan(self.atoms[:, O, 0])
        self.atoms[absent, O] = (carbon + 1.23 * unit(outward))[absent]

    def _find_partners(self) -> None:
        rows, others, apart = close_pairs(self.beta, self.beta, REGION[1])
        lonely = np.bincount(rows) < NEIGHBOURS + 2
        if lonely.any():  # these look farther for their neighbours
            far = close_pairs(self.beta[lonely], self.beta, FARTHEST_NEIGHBOUR)
            kept = ~lonely[rows]
            rows = np.r_[rows[kept], np.flatnonzero(lonely)[far[0]]]
            others, apart = np.r_[others[kept], far[1]], np.r_[apart[kept], far[2]]
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        counts = np.diff(starts, append=len(rows))
        shape = self.size, max(counts.max(), NEIGHBOURS + 2)
        places = rows, np.arange(len(rows)) - starts.repeat(counts)
        partners = np.arange(self.size)[:, None].repeat(shape[1], 1)
        distance = np.full(shape, FARTHEST_NEIGHBOUR, np.float32)
        partners[places], distance[places] = others, np.where(rows == others, -1, apart)
        order = distance.argsort(1)[:, 1:]
        self.partners = np.take_along_axis(partners, order, 1)
        self.distance = np.take_along_axis(distance, order, 1)

    def _find_neighbours(self) -> None:
        self.neighbours = self.partners[:, :NEIGHBOURS].copy()
        self.neighbour_distance = self.distance[:, :NEIGHBOURS]
        # Weights reach 0 where the list is cut, so that no residue enters it with a jump.
        margin = self.distance[:, NEIGHBOURS, None] - self.neighbour_distance
        self.envelope = np.clip(margin / 0.7, 0, 1)
        self.offset = self.position[self.neighbours] - self.position[:, None]
        self.across = self.chains[self.neighbours] != self.chains[:, None]

    def weighted_sum(self, weights: Floats, values: Floats) -> Floats:
        """Each residue's sum of its partners' `values` (L, ...), by `weights` (L, n)."""
        gathered = values.reshape(self.size, -1).take(self.partners, 0)
        return (weights[:, None] @ gathered).reshape(values.shape)

    def regional(self, values: Floats) -> Floats:
        """The mean of `values` (L, ...) over each residue's region."""
        return self.weighted_sum(self.region, values)

    def local(self, vectors: Floats) -> Floats:
        """Vectors (L, n, 3), each row in its residue's frame."""
        return vectors @ self.frames.swapaxes(1, 2)

    def stretches(self) -> NDArray[np.int64]:
        """(L, 9): the residues around each along its chain; L past an end or a break."""
        reach = np.arange(-STRETCH, STRETCH + 1)
        places = np.clip(np.arange(self.size)[:, None] + reach, 0, self.size - 1)
        return np.where(self.position[places] - self.position[:, None] == reach, places, self.size)

    def region_blocks(self) -> Arrays:
        """The regions as dense blocks, which every array library multiplies quickly.

        Each block of 32 residues has `region_members` (blocks, n), all that lie in any of their
        regions, and `region_weights` (blocks, 32, n).
        """
        count, column_of = -(-self.size // BLOCK), np.zeros(self.size, np.int64)
        blocks = [slice(start, start + BLOCK) for start in range(0, self.size, BLOCK)]
        lists = [np.flatnonzero(np.bincount(self.partners[b][self.region[b] > 0])) for b in blocks]
        width = max(1, *map(len, lists))
        members = np.zeros((count, width), np.int64)
        weights = np.zeros((count, BLOCK, width), np.float32)
        for index, (block, listed) in enumerate(zip(blocks, lists, strict=True)):
            members[index, : len(listed)], column_of[listed] = listed, np.arange(len(listed))
            inside = self.region[block] > 0
            rows = np.arange(len(inside)).repeat(inside.sum(1))
            places = column_of[self.partners[block][inside]]
            weights[index, rows, places] = self.region[block][inside]
        return {"region_members": members, "region_weights": weights}
