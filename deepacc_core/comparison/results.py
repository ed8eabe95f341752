"""A comparison as plain data: of the whole assembly, of each chain and of each interface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..molecule.protein import Chain, Residue
from .lddt import beta_points, distances

NAN = float("nan")
Atoms = NDArray[np.float32]


@dataclass(frozen=True, eq=False, kw_only=True)
class TrueScores:
    """What a chain and a whole assembly are both scored by. With no match, the scores are NaN.

    `lddt` (L) is each residue's Cβ lDDT, NaN where it has no match or no neighbour. lDDT and RMSD
    (Å) cover the matched residues; GDT-TS and TM-score are out of `reference_length`.
    """

    model_xyz: Atoms  # (L, 14, 3)
    reference_xyz: Atoms  # laid out on the model's residues
    lddt: NDArray[np.float32]
    matched: int = 0
    reference_length: int = 0
    identity: float = NAN
    all_atom_lddt: float = NAN
    gdt_ts: float = NAN
    tm_score: float = NAN
    rmsd: float = NAN

    @property
    def coverage(self) -> float:
        """The share of the matched reference chains' residues that the model has."""
        return self.matched / self.reference_length if self.matched else NAN

    @property
    def global_lddt(self) -> float:
        known = self.lddt[~np.isnan(self.lddt)]
        return float(known.mean()) if len(known) else NAN

    def error_map(self) -> NDArray[np.float32]:
        """The model's Cβ distances minus the true ones in Å, (L, L); NaN where unmatched."""
        return errors_between(self, self)


def errors_between(first: TrueScores, second: TrueScores) -> NDArray[np.float32]:
    """The signed errors in Å of the distances from one chain to another, (first, second)."""
    rows, columns = (beta_points(each.model_xyz, each.reference_xyz) for each in (first, second))
    return distances(rows[0], columns[0]) - distances(rows[1], columns[1])


@dataclass(frozen=True, eq=False, kw_only=True)
class ChainComparison(TrueScores):
    """One chain of a model, scored and superposed by itself.

    `reference` is the chain that it matches, or those chains joined, or None.
    """

    model: Chain
    reference: Chain | None


@dataclass(frozen=True, eq=False)
class InterfaceComparison:
    """Two chains with Cβ atoms within 15 Å in the model or the reference.

    `chains` are their places in the model, ascending; equal, if the model has both in one id.
    `lddt` is the mean credit of those pairs. DockQ and its parts (RMSDs in Å) are NaN unless the
    reference's chains touch.
    """

    chains: tuple[int, int]
    sides: tuple[ChainComparison, ChainComparison]
    reference_ids: tuple[str, str]
    lddt: float
    dockq: float
    fnat: float
    interface_rmsd: float
    ligand_rmsd: float

    def error_map(self) -> NDArray[np.float32]:
        """True signed errors in Å: a row for each residue of the first chain."""
        return errors_between(*self.sides)


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison(TrueScores):
    """A whole model: lDDT counts pairs between chains, and there is one superposition.

    `interface_lddt` covers the pairs of all interfaces, and is None without one.
    """

    chains: tuple[ChainComparison, ...]
    interfaces: tuple[InterfaceComparison, ...] = ()
    interface_lddt: float | None = None
    unmatched_reference_chains: tuple[Chain, ...] = ()

    @property
    def residues(self) -> tuple[Residue, ...]:
        return tuple(residue for chain in self.chains for residue in chain.model.residues)

    @property
    def dockq(self) -> float | None:
        """The mean over the reference's interfaces, or None if it has none."""
        known = [each.dockq for each in self.interfaces if not np.isnan(each.dockq)]
        return float(np.mean(known)) if known else None
