"""All that a network is told about a structure, as flat arrays over every chain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import ALPHABET, CA, CB, UNKNOWN, has_placeholder_sequence, type_indices
from ..molecule.environment import NO_MATES, Mates
from ..molecule.protein import Protein, consecutive_slices, virtual_beta_carbons
from .atom_classes import PROTEIN_CLASSES, element_classes

OTHER_PROTEIN = 3  # a kind of foreign atom, after the environment's ligand, metal and nucleic acid
FOREIGN_KINDS = 4
FOREIGN_REACH = 10.0  # Å from a Cβ; no foreign atom farther away is read
UNKNOWN_TYPE = len(ALPHABET)


class ForeignAtoms(NamedTuple):
    """Heavy atoms that get no score: `xyz` (n, 3) in Å, their chemical classes and their kinds."""

    xyz: NDArray[np.float32]
    classes: NDArray[np.int8]
    kinds: NDArray[np.int8]

    def take(self, rows: NDArray[np.bool_] | NDArray[np.int64]) -> ForeignAtoms:
        return ForeignAtoms(self.xyz[rows], self.classes[rows], self.kinds[rows])


NO_FOREIGN_ATOMS = ForeignAtoms(NO_MATES.xyz, np.zeros(0, np.int8), np.zeros(0, np.int8))


def join_atoms(parts: Sequence[ForeignAtoms]) -> ForeignAtoms:
    return ForeignAtoms(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class NetworkInput:
    """Residues (L) in bonded order, chain after chain, and the atoms around them.

    `xyz` is (L, 14, 3). `chains` numbers each residue's chain, and never falls. `confidence` is the
    maker's own, 0-1, and NaN where the network is not to read it.
    """

    types: NDArray[np.int64]
    xyz: NDArray[np.float32]
    chains: NDArray[np.int64]
    confidence: NDArray[np.float32]
    foreign: ForeignAtoms = NO_FOREIGN_ATOMS

    def __len__(self) -> int:
        return len(self.types)

    @property
    def sequence(self) -> str:
        return "".join((ALPHABET + UNKNOWN)[index] for index in self.types.tolist())

    @property
    def points(self) -> NDArray[np.float32]:
        """(L, 3): Cβ, or Cα for glycine. A bare backbone is judged by where its Cβ would be."""
        beta = self.xyz[:, CB]
        beta = np.where(np.isnan(beta), virtual_beta_carbons(self.xyz), beta)
        return np.where((self.types == ALPHABET.index("G"))[:, None], self.xyz[:, CA], beta)

    @property
    def chain_slices(self) -> tuple[slice, ...]:
        return consecutive_slices(np.unique(self.chains, return_counts=True)[1].tolist())

    def take(self, rows: NDArray[np.bool_] | NDArray[np.int64] | slice) -> NetworkInput:
        """These residues alone, among the same foreign atoms."""
        columns = self.types[rows], self.xyz[rows], self.chains[rows], self.confidence[rows]
        return NetworkInput(*columns, self.foreign)

    def cut_out(self, kept: NDArray[np.bool_]) -> NetworkInput:
        """The `kept` residues, with the atoms of the others as part of their surroundings."""
        residue, slot = np.nonzero(~np.isnan(self.xyz[..., 0]) & ~kept[:, None])
        others = _protein_atoms(self.xyz[residue, slot], self.types[residue], slot)
        return replace(self.take(kept), foreign=join_atoms([self.foreign, others]))


def network_input(
    protein: Protein, mates: Mates = NO_MATES, confidence: NDArray[np.float32] | None = None
) -> NetworkInput:
    """Gather a protein's chains, its environment and its crystal's other copies."""
    sequences = (chain.sequence for chain in protein.chains)
    types = type_indices(
        "".join(UNKNOWN * len(s) if has_placeholder_sequence(s) else s for s in sequences)
    )
    environment, copied = protein.environment, mates.residue >= 0
    own = ForeignAtoms(environment.xyz, element_classes(environment.elements), environment.kinds)
    foreign = [
        own,
        own.take(mates.slot[~copied])._replace(xyz=mates.xyz[~copied]),
        _protein_atoms(mates.xyz[copied], types[mates.residue[copied]], mates.slot[copied]),
    ]
    if confidence is None:
        confidence = np.full(len(types), np.nan, np.float32)
    return NetworkInput(types, protein.xyz, protein.chain_index, confidence, join_atoms(foreign))


def chain_input(sequence: str, xyz: NDArray[np.float32]) -> NetworkInput:
    """One chain with nothing around it."""
    chains, confidence = np.zeros(len(xyz), np.int64), np.full(len(xyz), np.nan, np.float32)
    return NetworkInput(type_indices(sequence), xyz, chains, confidence)


def side_by_side(inputs: Sequence[NetworkInput]) -> NetworkInput:
    """Several structures as one, too far apart to see each other: a batch."""
    lows, highs = [], []
    for each in inputs:
        points = np.concatenate([each.xyz[:, CA], each.foreign.xyz])
        lows.append(points.min(0))
        highs.append(points.max(0))
    cell, side = np.max(np.subtract(highs, lows), 0) + 60, int(np.ceil(len(inputs) ** (1 / 3)))
    places = np.column_stack(np.unravel_index(np.arange(len(inputs)), (side,) * 3))
    shifts = (places * cell - lows).astype(np.float32)
    firsts = np.cumsum([0, *(each.chains[-1] + 1 for each in inputs)])
    return NetworkInput(
        np.concatenate([each.types for each in inputs]),
        np.concatenate([each.xyz + shift for each, shift in zip(inputs, shifts, strict=True)]),
        np.concatenate([each.chains + first for each, first in zip(inputs, firsts, strict=False)]),
        np.concatenate([each.confidence for each in inputs]),
        join_atoms(
            [
                each.foreign._replace(xyz=each.foreign.xyz + shift)
                for each, shift in zip(inputs, shifts, strict=True)
            ]
        ),
    )


def strip_side_chains(
    xyz: NDArray[np.float32], residues: NDArray[np.bool_], keep_cb: bool
) -> NDArray[np.float32]:
    """A copy of (L, 14, 3) in which these residues end at the backbone, or at Cβ."""
    stripped = xyz.copy()
    stripped[residues, CB + keep_cb :] = np.nan
    return stripped


def _protein_atoms(
    xyz: NDArray[np.float32], types: NDArray[np.int64], slots: NDArray[np.int64]
) -> ForeignAtoms:
    classes = PROTEIN_CLASSES[types, slots].astype(np.int8)
    return ForeignAtoms(xyz, classes, np.full(len(xyz), OTHER_PROTEIN, np.int8))
