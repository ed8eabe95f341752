"""Residues as a sparse graph: each one's nearest neighbours, region and stretch of chain."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import cKDTree

from ..amino_acids import CA, C, N, O
from ..molecule.geometry import Floats, length, peptide_bonds, residue_frames, unit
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

    `first`, `second` and `distance` list each pair within a region's reach, both ways round and
    sorted by `first`. `neighbours` (L, 18) are padded with the residue itself, at `envelope` 0.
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
        self.tree = cKDTree(self.beta, balanced_tree=False)
        self._find_pairs()
        self._find_neighbours()
        near = fade(self.distance, *REGION)
        self.region = self.matrix(near / (self.total(near) + 1)[self.first])

    def _complete_oxygens(self) -> None:
        carbon = self.atoms[:, C]
        outward = unit(carbon - self.atoms[:, CA])
        outward[:-1] += unit(carbon[:-1] - self.atoms[1:, N]) * self.bonded[:, None]
        absent = np.isnan(self.atoms[:, O, 0])
        self.atoms[absent, O] = (carbon + 1.23 * unit(outward))[absent]

    def _find_pairs(self) -> None:
        i, j = self.tree.query_pairs(REGION[1], output_type="ndarray").T
        # Building the matrix is a counting sort by row; the offset keeps a zero distance stored.
        distance = length(self.beta.take(i, 0) - self.beta.take(j, 0)) + 1e-6
        both = np.r_[distance, distance], (np.r_[i, j], np.r_[j, i])
        table = sparse.csr_array(both, (self.size, self.size))
        self._row_starts, self.second, self.distance = table.indptr, table.indices, table.data
        self.first = np.repeat(np.arange(self.size), np.diff(self._row_starts))

    def _find_neighbours(self) -> None:
        distance, order = self.tree.query(
            self.beta, range(2, NEIGHBOURS + 3), distance_upper_bound=FARTHEST_NEIGHBOUR
        )
        distance = np.minimum(distance, FARTHEST_NEIGHBOUR).astype(np.float32)
        own = np.arange(self.size)[:, None]
        self.neighbours = np.where(order < self.size, order, own)[:, :-1]
        self.neighbour_distance = distance[:, :-1]
        # Weights reach 0 where the list is cut, so that no residue enters it with a jump.
        self.envelope = np.clip((distance[:, -1:] - self.neighbour_distance) / 0.7, 0, 1)
        self.offset = self.position[self.neighbours] - self.position[:, None]
        self.across = self.chains[self.neighbours] != self.chains[:, None]

    def matrix(self, weights: Floats) -> sparse.csr_array:
        """(L, L), with one weight for each listed pair."""
        return sparse.csr_array((weights, self.second, self._row_starts), (self.size, self.size))

    def total(self, weights: Floats) -> Floats:
        """(L): each residue's sum of its pairs' weights."""
        return self.matrix(weights) @ np.ones(self.size, np.float32)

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
        count, block = -(-self.size // BLOCK), self.first // BLOCK
        keys = block * self.size + self.second
        distinct = np.sort(keys)
        distinct = distinct[np.diff(distinct, prepend=-1) > 0]
        owner, member = np.divmod(distinct, self.size)
        starts = np.searchsorted(owner, np.arange(count + 1))
        width = max(np.diff(starts).max(), 1)
        members = np.zeros((count, width), np.int64)
        members[owner, np.arange(len(owner)) - starts[owner]] = member
        weights = np.zeros((count * BLOCK, width), np.float32)
        weights[self.first, np.searchsorted(distinct, keys) - starts[block]] = self.region.data
        return {"region_members": members, "region_weights": weights.reshape(count, BLOCK, width)}
