"""Features of every heavy atom: its surroundings, in its residue's frame, and its bonds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import (
    ATOM_COUNTS,
    ATOM_NAMES,
    ATOM_SLOTS,
    CA,
    CB,
    SYMMETRIC_CHI,
    SYMMETRIC_SLOTS,
    C,
    N,
    O,
)
from ..molecule.environment import METAL
from ..molecule.geometry import (
    Floats,
    angle,
    backbone_torsions,
    length,
    side_chain_torsions,
    unit,
)
from ..molecule.neighbours import close_pairs, pairs_within
from .atom_classes import CLASSES, PROTEIN_CLASSES
from .columns import Arrays, Lookup, columns, fade, lookup, on_circle, totals
from .graph import Graph
from .inputs import NetworkInput

SHELLS = np.array([2.3, 2.8, 3.2, 3.6, 4.1, 4.8, 5.6, 6.4])  # Å; the last is where counts reach 0
_SHELL_SCALES = np.array([6, 3, 2, 1.5, 1, 0.7, 0.5], np.float32)

# Which of two equivalent atoms gets which name is up to the program that wrote the file.
_KIND = np.arange(len(ATOM_NAMES) * ATOM_SLOTS).reshape(-1, ATOM_SLOTS)
_CHI_PERIOD = np.ones((len(ATOM_NAMES), 4), np.float32)
for _type, _code in enumerate(ATOM_NAMES):
    _twins = SYMMETRIC_SLOTS.get(_code, [])[3:]
    _KIND[_type, _twins[1::2]] = _KIND[_type, _twins[::2]]
    if _code in SYMMETRIC_CHI:
        _CHI_PERIOD[_type, SYMMETRIC_CHI[_code]] = 2
ATOM_KINDS = _KIND.size


class _AtomPairs(NamedTuple):
    """Pairs of atoms, and the vector from each first to its second."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    vector: Floats
    distance: Floats


class HeavyAtoms:
    """The heavy atoms of the residues as a flat list, and the non-bonded pairs that they are in."""

    def __init__(self, structure: NetworkInput, graph: Graph) -> None:
        self.structure, self.graph = structure, graph
        self.residue, self.slot = np.nonzero(~np.isnan(structure.xyz[..., 0]))
        self.points = structure.xyz[self.residue, self.slot]
        self.in_side_chain = self.slot > O
        foreign = structure.foreign.xyz
        other, own, distance = close_pairs(foreign, self.points, float(SHELLS[-1]))
        self.foreign = self._pairs(own, other, distance, foreign)

    def _pairs(
        self, i: NDArray[np.int64], j: NDArray[np.int64], distance: Floats, others: Floats
    ) -> _AtomPairs:
        return _AtomPairs(i, j, others.take(j, 0) - self.points.take(i, 0), distance)

    def _own_pairs(self) -> Iterator[_AtomPairs]:
        """The pairs within the protein that no bonds hold together, a batch at a time."""
        position = self.graph.position[self.residue]
        for i, j, distance in pairs_within(self.points, float(SHELLS[-1])):
            apart = position[j] - position[i] + (self.in_side_chain[i] | self.in_side_chain[j]) > 1
            yield self._pairs(i[apart], j[apart], distance[apart], self.points)

    def arrays(self) -> Arrays:
        """Everything that is listed atom by atom, and the contacts along the graph's edges."""
        count, (size, degree) = len(self.points), self.graph.neighbours.shape
        self._histogram = np.zeros((count, CLASSES, len(SHELLS)), np.float32)
        self._crowding = np.zeros((3, count), np.float32)
        # Edges count from 1, which leaves 0 for residues that are not neighbours.
        keys = self.graph.neighbours + size * np.arange(size)[:, None]
        edge_of = lookup(keys.ravel(), np.arange(1, size * degree + 1))
        contacts = np.zeros((size * degree + 1, 8), np.float32)
        classes = PROTEIN_CLASSES[self.structure.types[self.residue], self.slot]
        for pairs in self._own_pairs():
            self._count(pairs, classes[pairs.second], classes[pairs.first])
            self._add_contacts(pairs, edge_of, contacts.ravel())
        foreign = self.structure.foreign
        # A metal's ligands, and an atom that is bonded to a sugar, are close but do not clash.
        apart = (foreign.kinds[self.foreign.second] != METAL) & (self.foreign.distance >= SHELLS[0])
        if apart.any():
            pairs = _AtomPairs(*(column[apart] for column in self.foreign))
            self._count(pairs, foreign.classes[pairs.second])

        histogram, crowding = self._histogram[..., :-1], self._crowding.T
        offset = self._local((self.points - self.structure.xyz[self.residue, CA]) / 3)
        return {
            "atom_kind": _KIND[self.structure.types[self.residue], self.slot],
            "atom_residue": self.residue,
            "atom_offset_from_ca": offset,
            "atom_environment": columns(
                np.log1p(histogram * _SHELL_SCALES).reshape(count, -1),
                self._local(crowding / 5),
                offset,
                np.minimum(length(crowding) / 4, 5) - 1,
                np.minimum(histogram.sum((1, 2)) / 12, 6) - 2,
            ),
            "atom_foreign": self._foreign_neighbours(),
            "edge_atoms": np.log1p(contacts[1:] * 2).reshape(size, degree, -1),
        }

    def _local(self, vectors: Floats) -> Floats:
        turned = np.einsum("aij,aj->ai", self.graph.frames.take(self.residue, 0), vectors)
        return np.clip(turned, -4, 4)

    def _count(self, pairs: _AtomPairs, *partner_classes: NDArray[np.integer]) -> None:
        """Add to the first atoms' neighbours by class and shell, and to where those lie.

        Given the first atoms' classes as well, add to the second atoms' too.
        """
        histogram, shells = self._histogram.ravel(), len(SHELLS)
        place = np.interp(pairs.distance, SHELLS, np.arange(shells)).astype(np.float32)
        shell = np.minimum(place.astype(np.int64), shells - 2)
        outer_share = place - shell.astype(np.float32)
        weight = fade(pairs.distance, 4.5, float(SHELLS[-1])) / (pairs.distance + 0.1)
        pull = np.multiply(pairs.vector.T, weight, dtype=np.float32, order="C")
        for atom, sign, partner in zip(pairs[:2], (1, -1), partner_classes, strict=False):
            cell = (atom * CLASSES + partner) * shells + shell
            np.add.at(histogram, cell, 1 - outer_share)
            np.add.at(histogram, cell + 1, outer_share)
            for total, along in zip(self._crowding, pull, strict=True):
                np.add.at(total, atom, sign * along)

    def _foreign_neighbours(self) -> Floats:
        """Metals that an atom binds or is near; other foreign atoms that it overlaps or touches."""
        pairs = self.foreign
        metal = self.structure.foreign.kinds[pairs.second] == METAL
        counts = [
            totals(pairs.first, fade(pairs.distance, *reach) * chosen, len(self.points))
            for chosen, reach in (
                (metal, (2.6, 3.2)),
                (metal, (4.5, 6.4)),
                (~metal, (2.3, 2.6)),
                (~metal, (4, 5)),
            )
        ]
        return np.log1p(columns(*counts) * 2)

    def _add_contacts(self, pairs: _AtomPairs, edge_of: Lookup, contacts: Floats) -> None:
        """Each edge has 8: clashes and polar bonds, then contacts, by side chain or backbone."""
        close = pairs.distance < 5
        i, j, distance = pairs.first[close], pairs.second[close], pairs.distance[close]
        weights = [fade(distance, *reach).astype(np.float32) for reach in ((2.9, 3.5), (4, 5))]
        for own, other in ((i, j), (j, i)):
            edge = edge_of(self.residue[own] * self.graph.size + self.residue[other])
            cell = 8 * edge + 2 * self.in_side_chain[own] + self.in_side_chain[other]
            np.add.at(contacts, cell, weights[0])
            np.add.at(contacts, cell + 4, weights[1])

    def conformations(self) -> Floats:
        """Per residue: side-chain torsions, missing atoms, and departures from ideal bonds."""
        types, xyz, graph = self.structure.types, self.structure.xyz, self.graph
        chi = side_chain_torsions(types, xyz) * _CHI_PERIOD[types]
        n, ca, c = xyz[:, N], xyz[:, CA], xyz[:, C]
        link = np.full((graph.size, 4), np.nan)
        link[:-1] = np.column_stack(
            [
                (length(n[1:] - c[:-1]) - 1.33) / 0.06,
                (angle(ca[:-1], c[:-1], n[1:]) - 2.033) / 0.06,
                (angle(c[:-1], n[1:], ca[1:]) - 2.123) / 0.06,
                np.sin(backbone_torsions(xyz)[:-1, 2]) / 0.1,
            ]
        )
        link[:-1][~graph.bonded] = np.nan
        own = np.column_stack(
            [
                (length(ca - n) - 1.46) / 0.06,
                (length(c - ca) - 1.525) / 0.06,
                (angle(n, ca, c) - 1.937) / 0.06,
                length(xyz[:, CB] - graph.beta) / 0.15,
            ]
        )
        strain = np.nan_to_num(np.column_stack([own, link, np.roll(link, 1, 0)]))
        strain = np.clip(np.arcsinh(strain), -3, 3)
        present = np.bincount(self.residue, minlength=graph.size)
        side_chain = np.nansum(xyz[:, CB:] - ca[:, None], 1) / np.maximum(present - 4, 1)[:, None]
        reach = np.minimum(length(side_chain), 6)[:, None]
        return columns(
            on_circle(chi),
            on_circle(3 * chi[:, :2]),
            strain,
            np.abs(strain),
            3 * (1 - present / ATOM_COUNTS[types]),
            graph.local((unit(side_chain) * reach / 2)[:, None])[:, 0],
        )
