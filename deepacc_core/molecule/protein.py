"""A protein as plain data: the form every file and viewer object is turned into."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..amino_acids import CA, CB
from .environment import Environment
from .residue import Residue

WATER = "water"


class LeftOut(NamedTuple):
    """A residue that gets no score, and why."""

    residue: Residue
    reason: str


@dataclass(frozen=True, eq=False)
class Chain:
    """One protein chain, in the order of its bonds. Every residue has N, CA and C.

    `xyz` is (L, 14, 3) in Å, in the order of `amino_acids.ATOM_NAMES`, NaN where an atom is
    absent. `sequence` holds the parent of a modified residue, and X where there is none.
    `b_factors` (L) is each Cα's B-factor column, where the source has one. `altlocs` (L, 14)
    labels the conformer that each atom is from, "" for none, where the source has any.
    """

    residues: tuple[Residue, ...]
    sequence: str
    xyz: NDArray[np.float32]
    b_factors: NDArray[np.float32] | None = None
    altlocs: NDArray[np.str_] | None = None

    def __len__(self) -> int:
        return len(self.residues)

    def take(self, indices: ArrayLike) -> Chain:
        """The residues that an index array or a mask picks, in that order."""
        picked = np.arange(len(self))[np.asarray(indices)].tolist()
        return Chain(
            residues=tuple(self.residues[index] for index in picked),
            sequence="".join(self.sequence[index] for index in picked),
            xyz=self.xyz[picked],
            b_factors=None if self.b_factors is None else self.b_factors[picked],
            altlocs=None if self.altlocs is None else self.altlocs[picked],
        )


@dataclass(frozen=True, eq=False)
class Protein:
    """The protein chains of one model, and what surrounds them.

    `file_order` is each residue's place among them in the source, if that is not bonded order.
    """

    name: str
    chains: tuple[Chain, ...]
    left_out: tuple[LeftOut, ...] = ()
    environment: Environment = field(default_factory=Environment)
    file_order: NDArray[np.int64] | None = None

    @property
    def residues(self) -> tuple[Residue, ...]:
        return tuple(residue for chain in self.chains for residue in chain.residues)

    @property
    def sequence(self) -> str:
        """All chains' sequences, joined."""
        return "".join(chain.sequence for chain in self.chains)

    @property
    def xyz(self) -> NDArray[np.float32]:
        """A new array (residues, 14, 3) of all chains' atoms."""
        return np.concatenate([chain.xyz for chain in self.chains])

    @property
    def chain_index(self) -> NDArray[np.int64]:
        """Each residue's place in `chains`."""
        return np.repeat(np.arange(len(self.chains)), [len(chain) for chain in self.chains])


def consecutive_slices(lengths: Iterable[int]) -> tuple[slice, ...]:
    """Where parts of these lengths lie once they are joined."""
    ends = list(accumulate(lengths, initial=0))
    return tuple(map(slice, ends, ends[1:]))


def describe_left_out(left_out: Iterable[LeftOut], most: int = 8) -> str:
    """One line that counts the residues left out for each reason and names the first `most`."""
    groups: dict[str, list[str]] = {}
    for residue, reason in left_out:
        groups.setdefault(reason, []).append(f"{residue.name} {residue.label}")
    parts = []
    for reason, names in groups.items():
        shown = ", ".join(names[:most]) + (", ..." if len(names) > most else "")
        parts.append(f"{len(names)} {reason}" + ("" if reason == WATER else f" ({shown})"))
    return "; ".join(parts)


def virtual_beta_carbons(xyz: NDArray[np.float32]) -> NDArray[np.float32]:
    """Where an ideal Cβ would sit, from N, CA and C alone: (..., atoms, 3) to (..., 3)."""
    n, ca, c = (xyz[..., slot, :] for slot in range(3))
    along, onward = ca - n, c - ca
    offset = -0.58273431 * np.cross(along, onward) + 0.56802827 * along - 0.54067466 * onward
    return np.add(ca, offset)


def beta_carbons(xyz: NDArray[np.float32]) -> NDArray[np.float32]:
    """The points that estograms and Cβ lDDT measure between: Cβ, or Cα where there is none."""
    return np.where(np.isnan(xyz[..., CB, :]), xyz[..., CA, :], xyz[..., CB, :])
