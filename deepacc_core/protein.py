"""A protein as plain data: the form every file and viewer object is turned into."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .amino_acids import CA, CB


class Residue(NamedTuple):
    """A residue as its file or viewer names it."""

    chain: str
    number: int
    insertion: str
    name: str


@dataclass(frozen=True, eq=False)
class Chain:
    """One protein chain, in file order. Every residue has N, CA and C.

    `xyz` is (L, 14, 3) in Å, in the order of `amino_acids.ATOM_NAMES`, NaN where an atom is
    absent. `sequence` holds the parent of a modified residue, and X where there is none.
    """

    residues: tuple[Residue, ...]
    sequence: str
    xyz: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.residues)


@dataclass(frozen=True, eq=False)
class Protein:
    """The protein chains of one model."""

    name: str
    chains: tuple[Chain, ...]

    @property
    def residues(self) -> tuple[Residue, ...]:
        return tuple(residue for chain in self.chains for residue in chain.residues)


def virtual_beta_carbons(xyz: NDArray[np.float32]) -> NDArray[np.float32]:
    """Where an ideal Cβ would sit, from N, CA and C alone: (..., atoms, 3) to (..., 3)."""
    n, ca, c = (xyz[..., slot, :] for slot in range(3))
    along, onward = ca - n, c - ca
    return ca - 0.58273431 * np.cross(along, onward) + 0.56802827 * along - 0.54067466 * onward


def beta_carbons(xyz: NDArray[np.float32]) -> NDArray[np.float32]:
    """The points that estograms and Cβ lDDT measure between: Cβ, or Cα where there is none."""
    return np.where(np.isnan(xyz[..., CB, :]), xyz[..., CA, :], xyz[..., CB, :])
