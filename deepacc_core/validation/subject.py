"""The protein under validation, with the measurements that several checks share."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..amino_acids import ALPHABET, CA, CB, SLOT_NAMES, C, N, type_indices
from ..molecule.environment import NO_MATES, Mates
from ..molecule.geometry import backbone_torsions, peptide_bonds, side_chain_torsions
from ..molecule.protein import Protein
from .atoms import AtomList, list_atoms, slot_altlocs
from .types import AtomPair


class Subject:
    """All chains' residues (L) in one row.

    `bonded` says which are bonded to the next, and `piece` numbers the unbroken pieces of chain.
    A `spliced` residue and the next come from different conformers, so their link is not judged.
    """

    def __init__(self, protein: Protein, mates: Mates = NO_MATES) -> None:
        self.protein, self.mates = protein, mates
        self.residues, self.xyz = protein.residues, protein.xyz
        self.types = type_indices(protein.sequence)
        self.bonded = np.append(peptide_bonds(self.xyz), False)
        self.piece = np.cumsum(~self.bonded) - ~self.bonded
        self.torsions = backbone_torsions(self.xyz)
        self.altlocs = slot_altlocs(protein)
        carbon, nitrogen = self.altlocs[:, C], np.roll(self.altlocs[:, N], -1)
        self.spliced = (carbon != nitrogen) & (carbon != "") & (nitrogen != "")
        self.torsions[self.spliced, 1:] = self.torsions[np.roll(self.spliced, 1), 0] = np.nan
        self.chi = side_chain_torsions(self.types, self.xyz)

    def __len__(self) -> int:
        return len(self.types)

    @cached_property
    def atoms(self) -> AtomList:
        return list_atoms(self.protein, self.mates)

    @cached_property
    def exotic(self) -> np.ndarray:
        """Residues without a standard parent, such as D-amino acids; our tables do not fit them."""
        named = np.array([residue.name != "UNK" for residue in self.residues])
        return named & (self.types == len(ALPHABET))

    def is_one_of(self, codes: str) -> np.ndarray:
        """Which residues have one of these one-letter codes."""
        return np.isin(self.types, type_indices(codes))

    def stretches(self, marked: np.ndarray) -> list[range]:
        """Runs of marked residues, joined across single unmarked ones but never across a break."""
        indices = np.flatnonzero(marked)
        cuts = np.flatnonzero((np.diff(indices) > 2) | (np.diff(self.piece[indices]) > 0)) + 1
        return [range(run[0], run[-1] + 1) for run in np.split(indices, cuts) if len(run)]

    def name(self, index: int) -> str:
        """`Trp A:14`."""
        residue = self.residues[index]
        return f"{residue.name.capitalize()} {residue.label}"

    def span(self, indices: Sequence[int]) -> str:
        """`A:14` or `A:30-45`, as `refine` takes it; a part for each chain id."""
        parts: list[list[int]] = []
        for index in indices:
            if not parts or self.residues[index].chain != self.residues[parts[-1][0]].chain:
                parts.append([])
            parts[-1].append(index)
        ends = [(self.residues[part[0]], self.residues[part[-1]]) for part in parts]
        return ",".join(
            first.label + ("" if last is first else f"-{last.number}{last.insertion}")
            for first, last in ends
        )

    def atom_name(self, index: int, slot: int) -> str:
        return str(SLOT_NAMES[self.types[index], slot])

    def beta_slot(self, index: int) -> int:
        """Cβ, or Cα where there is none."""
        return CA if np.isnan(self.xyz[index, CB, 0]) else CB

    def pair(self, first: tuple[int, int], second: tuple[int, int], error: float) -> AtomPair:
        """Two of the protein's own atoms, each as a residue and a slot."""
        return AtomPair(
            (int(first[0]), int(second[0])),
            (self.atom_name(*first), self.atom_name(*second)),
            (tuple(self.xyz[first].tolist()), tuple(self.xyz[second].tolist())),
            float(error),
        )
