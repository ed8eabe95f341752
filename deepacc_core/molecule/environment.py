"""What surrounds a protein: other molecules, and the crystal that it lies in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LIGAND, METAL, NUCLEIC_ACID = range(3)


class Crystal(NamedTuple):
    """A unit cell (a, b, c in Å, then the angles in degrees) and a Hermann-Mauguin symbol.

    `motion` (4, 4) is the rigid motion that took the coordinates from the cell's frame to where
    they now lie, as superposing in a viewer does; None if they have not moved.
    """

    cell: tuple[float, ...]
    space_group: str
    motion: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class Environment:
    """The heavy atoms (n) outside the protein chains, never water; and the structure's origin.

    `xyz` is (n, 3) in Å, `elements` are upper-case symbols, and `kinds` are LIGAND, METAL or
    NUCLEIC_ACID.
    """

    xyz: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 3), np.float32))
    elements: NDArray[np.str_] = field(default_factory=lambda: np.zeros(0, "U2"))
    kinds: NDArray[np.int8] = field(default_factory=lambda: np.zeros(0, np.int8))
    crystal: Crystal | None = None
    experimental: bool = False


class Mates(NamedTuple):
    """Heavy atoms (n) of a crystal's other copies: `xyz` (n, 3) in Å, and what each is a copy of.

    That is a slot of a residue of `Protein.residues`; or, where `residue` is -1, the row `slot`
    of the environment.
    """

    xyz: NDArray[np.float32]
    residue: NDArray[np.int64]
    slot: NDArray[np.int64]


NO_MATES = Mates(np.zeros((0, 3), np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64))
