"""Features of every heavy atom: its surroundings, in its residue's frame, and its bonds."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ..amino_acids import ATOM_NAMES, ATOM_SLOTS, CA, CB, C, N, O
from ..molecule.geometry import Floats, angle, backbone_torsions, length, side_chain_torsions, unit
from .backbone import Backbone, columns, fade, on_circle

SHELLS = np.array([2.3, 2.8, 3.2, 3.6, 4.1, 4.8, 5.6, 6.4])  # Å; the last is where counts reach 0
CLASSES = 6
POLAR_CARBONS = {"DCG", "ECD", "NCG", "QCD", "RCZ", "RCD", "KCE", "SCB", "TCB"}
# Which of two equivalent atoms gets which name is up to the program that wrote the file.
TWINS = {
    "DOD2": "OD1", "EOE2": "OE1", "RNH2": "NH1",
    "FCD2": "CD1", "FCE2": "CE1", "YCD2": "CD1", "YCE2": "CE1",
}  # fmt: skip
_SYMMETRIC_CHI = {"D": 1, "E": 2, "F": 1, "Y": 1}


def _chemical_class(code: str, name: str) -> int:
    if name in ("CA", "C") or code + name in POLAR_CARBONS:
        return 1
    return {"N": 2, "O": 3}.get(name) or {"N": 4, "O": 5}.get(name[0], 0)


_CLASS = np.zeros((len(ATOM_NAMES), ATOM_SLOTS), np.int64)
_KIND = np.zeros_like(_CLASS)
_CHI_PERIOD = np.ones((len(ATOM_NAMES), 4), np.float32)
for _type, (_code, _names) in enumerate(ATOM_NAMES.items()):
    for _slot, _name in enumerate(_names):
        _CLASS[_type, _slot] = _chemical_class(_code, _name)
        _KIND[_type, _slot] = _type * ATOM_SLOTS + _names.index(TWINS.get(_code + _name, _name))
    if _code in _SYMMETRIC_CHI:
        _CHI_PERIOD[_type, _SYMMETRIC_CHI[_code]] = 2
ATOM_KINDS = _KIND.size
_ATOM_COUNTS = np.array([len(names) for names in ATOM_NAMES.values()])


def _totals(index: NDArray[np.int64], weights: Floats, *shape: int) -> Floats:
    return np.bincount(index, weights, int(np.prod(shape))).reshape(shape).astype(np.float32)


class Atoms:
    """A chain's heavy atoms as a flat list, and the non-bonded pairs among them."""

    def __init__(self, types: NDArray[np.int64], xyz: Floats, backbone: Backbone) -> None:
        self.types, self.xyz, self.backbone = types, xyz, backbone
        self.residue, self.slot = np.nonzero(~np.isnan(xyz[..., 0]))
        self.kind = _KIND[types[self.residue], self.slot]
        self.points = xyz[self.residue, self.slot]
        i, j = cKDTree(self.points).query_pairs(SHELLS[-1], output_type="ndarray").T
        apart = backbone.position[self.residue[j]] - backbone.position[self.residue[i]]
        keep = (apart > 1) | ((apart == 1) & ((self.slot[i] > O) | (self.slot[j] > O)))
        self.i, self.j = i[keep], j[keep]
        self.vector = self.points[self.j] - self.points[self.i]
        self.distance = length(self.vector)

    def environments(self) -> Floats:
        """Per atom: neighbours by class and shell, where they lie, and where the atom does."""
        count, shells = len(self.points), len(SHELLS)
        classes = _CLASS[self.types[self.residue], self.slot]
        place = np.interp(self.distance, SHELLS, np.arange(shells))
        shell = np.minimum(place.astype(np.int64), shells - 2)
        outer_share = place - shell
        pull = self.vector * (fade(self.distance, 4.5, SHELLS[-1]) / (self.distance + 0.1))[:, None]
        histogram = np.zeros((count, CLASSES, shells), np.float32)
        crowding = np.zeros((count, 3), np.float32)
        for own, other, sign in ((self.i, self.j, 1), (self.j, self.i, -1)):
            cell = (own * CLASSES + classes[other]) * shells + shell
            histogram += _totals(cell, 1 - outer_share, *histogram.shape)
            histogram += _totals(cell + 1, outer_share, *histogram.shape)
            crowding += sign * np.column_stack([_totals(own, axis, count) for axis in pull.T])
        histogram = histogram[..., :-1]
        offset = np.clip(self.points - self.xyz[self.residue, CA], -1e3, 1e3)
        vectors = np.stack([crowding / 5, offset / 3], 1)
        local = vectors @ self.backbone.frames[self.residue].swapaxes(1, 2)
        return columns(
            np.log1p(histogram * [6, 3, 2, 1.5, 1, 0.7, 0.5]).reshape(count, -1),
            np.clip(local, -4, 4).reshape(count, -1),
            np.minimum(length(crowding) / 4, 5) - 1,
            np.minimum(histogram.sum((1, 2)) / 12, 6) - 2,
        )

    def contacts(self) -> Floats:
        """Per graph edge: clashes, polar bonds and contacts, by side chain or backbone."""
        size, degree = self.backbone.neighbours.shape
        edges = size * degree
        edge_of = np.full((size, size), edges, np.int32)
        edge_of[np.arange(size)[:, None], self.backbone.neighbours] = np.arange(edges).reshape(
            size, degree
        )
        close = self.distance < 5
        i, j, distance = self.i[close], self.j[close], self.distance[close]
        own, other = np.r_[i, j], np.r_[j, i]
        cell = edge_of[self.residue[own], self.residue[other]].astype(np.int64) * 4
        cell += 2 * (self.slot[own] > O) + (self.slot[other] > O)
        counts = [
            _totals(cell, np.tile(fade(distance, *reach), 2), edges + 1, 4)[:-1]
            for reach in ((2.9, 3.5), (4, 5))
        ]
        return np.log1p(np.concatenate(counts, 1) * 2).reshape(size, degree, -1)

    def conformations(self) -> Floats:
        """Per residue: side-chain torsions, missing atoms, and departures from ideal bonds."""
        xyz, backbone = self.xyz, self.backbone
        chi = side_chain_torsions(self.types, xyz) * _CHI_PERIOD[self.types]
        n, ca, c = xyz[:, N], xyz[:, CA], xyz[:, C]
        link = np.full((backbone.size, 4), np.nan)
        link[:-1] = np.column_stack(
            [
                (length(n[1:] - c[:-1]) - 1.33) / 0.06,
                (angle(ca[:-1], c[:-1], n[1:]) - 2.033) / 0.06,
                (angle(c[:-1], n[1:], ca[1:]) - 2.123) / 0.06,
                np.sin(backbone_torsions(xyz)[:-1, 2]) / 0.1,
            ]
        )
        link[:-1][~backbone.bonded] = np.nan
        own = np.column_stack(
            [
                (length(ca - n) - 1.46) / 0.06,
                (length(c - ca) - 1.525) / 0.06,
                (angle(n, ca, c) - 1.937) / 0.06,
                length(xyz[:, CB] - backbone.beta) / 0.15,
            ]
        )
        strain = np.nan_to_num(np.column_stack([own, link, np.roll(link, 1, 0)]))
        strain = np.clip(np.arcsinh(strain), -3, 3)
        present = np.bincount(self.residue, minlength=backbone.size)
        side_chain = np.nansum(xyz[:, CB:] - ca[:, None], 1) / np.maximum(present - 4, 1)[:, None]
        reach = np.minimum(length(side_chain), 6)[:, None]
        return columns(
            on_circle(chi),
            on_circle(3 * chi[:, :2]),
            strain,
            np.abs(strain),
            3 * (1 - present / _ATOM_COUNTS[self.types]),
            backbone.local((unit(side_chain) * reach / 2)[:, None])[:, 0],
        )
