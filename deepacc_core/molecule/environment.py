"""What surrounds a protein: other molecules, and the crystal that it lies in."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .residue import Residue

LIGAND, METAL, NUCLEIC_ACID = range(3)
LOOSEST_CRYSTAL = 75.0  # Å^3 a heavy atom, or 77% solvent; a P 1 cell with more is a box
_SHORTEST_EDGE = 4.0  # Å; amyloid peptides stack at 4.7


class Crystal(NamedTuple):
    """A unit cell (a, b, c in Å, then the angles in degrees) and a Hermann-Mauguin symbol.

    `motion` (4, 4) is the rigid motion that took the coordinates from the cell's frame to where
    they now lie, as superposing in a viewer does; None if they have not moved.
    """

    cell: tuple[float, ...]
    space_group: str
    motion: NDArray[np.float64] | None = None

    @property
    def is_placeholder(self) -> bool:
        """Whether the cell is one that programs write when they have none, such as 1 x 1 x 1."""
        edges, angles = np.split(np.array(self.cell, float), [3])
        cosines = np.cos(np.radians(angles))
        flat = not 1 - (cosines**2).sum() + 2 * cosines.prod() > 1e-4
        return flat or not (np.isfinite(edges) & (edges > _SHORTEST_EDGE)).all()

    @property
    def has_symmetry(self) -> bool:
        """Whether the space group is other than P 1, which simulation boxes and maps also have."""
        return "".join(self.space_group.upper().split()) not in ("", "P1")

    @property
    def axes(self) -> NDArray[np.float64]:
        """The cell's edges as the rows of a (3, 3) in Å, in the frame of the PDB format."""
        alpha, beta, gamma = np.cos(np.radians(self.cell[3:]))
        sine = np.sqrt(1 - gamma**2)
        tilt = (alpha - beta * gamma) / sine
        directions = [[1, 0, 0], [gamma, sine, 0], [beta, tilt, np.sqrt(1 - beta**2 - tilt**2)]]
        return np.array(self.cell[:3])[:, None] * directions


@dataclass(frozen=True, eq=False)
class Environment:
    """The heavy atoms (n) outside the protein chains, never water; and the structure's origin.

    `xyz` is (n, 3) in Å, `elements` are upper-case symbols, and `kinds` are LIGAND, METAL or
    NUCLEIC_ACID. Incomplete residues, and the further atoms of modified ones, count as LIGAND.
    `residues` and `names` label each atom as its source did; both may be empty. `altlocs` (n) is as
    in `Chain`.
    """

    xyz: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 3), np.float32))
    elements: NDArray[np.str_] = field(default_factory=lambda: np.zeros(0, "U2"))
    kinds: NDArray[np.int8] = field(default_factory=lambda: np.zeros(0, np.int8))
    crystal: Crystal | None = None
    experimental: bool = False
    residues: tuple[Residue, ...] = ()
    names: tuple[str, ...] = ()
    altlocs: NDArray[np.str_] | None = None

    def take(self, rows: ArrayLike) -> Environment:
        """The atoms that an index array or a mask picks, in the same crystal."""
        picked = np.arange(len(self.xyz))[np.asarray(rows)]
        labelled = picked.tolist() if self.names else []
        return replace(
            self,
            xyz=self.xyz[picked],
            elements=self.elements[picked],
            kinds=self.kinds[picked],
            residues=tuple(self.residues[row] for row in labelled),
            names=tuple(self.names[row] for row in labelled),
            altlocs=None if self.altlocs is None else self.altlocs[picked],
        )


class Mates(NamedTuple):
    """Heavy atoms (n) of a crystal's other copies: `xyz` (n, 3) in Å, and what each is a copy of.

    That is a slot of a residue of `Protein.residues`; or, where `residue` is -1, the row `slot`
    of the environment.
    """

    xyz: NDArray[np.float32]
    residue: NDArray[np.int64]
    slot: NDArray[np.int64]


NO_MATES = Mates(np.zeros((0, 3), np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64))
