"""The input of a refinement: its protein, and the table of all its atoms."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..atoms import AtomTable, all_atoms, assemble
from ..molecule.density import Density
from ..molecule.elements import atom_elements
from ..molecule.protein import Protein
from ..molecule.residue_names import WATERS
from ..structure import read_atoms
from ..support.files import PathLike, stem
from .draft import Draft
from .output.table import Edit, edit_table
from .surroundings import CLASH, atoms_of, nearest_distances


class Source:
    """A file's first model, a table of atoms, or a Protein."""

    def __init__(self, structure: PathLike | AtomTable | Protein) -> None:
        self.path = None if isinstance(structure, AtomTable | Protein) else structure
        self.is_protein = isinstance(structure, Protein)
        if isinstance(structure, Protein):
            self.atoms = all_atoms(structure)
        else:
            self.atoms = structure if isinstance(structure, AtomTable) else read_atoms(structure)
        name = "model" if self.path is None else stem(self.path)
        self.assembly = assemble(name, self.atoms)
        self.protein = structure if isinstance(structure, Protein) else self.assembly.protein
        in_water = np.isin(self.atoms.residue_name, list(WATERS))
        self.waters = np.flatnonzero(in_water & (atom_elements(self.atoms) == "O"))
        self.waters = self.waters[np.isfinite(self.atoms.xyz[self.waters]).all(1)]

    def furnished(self, draft: Draft, density: Density | None) -> Draft:
        """The draft with what only the table knows, its waters and conformers; and the map."""
        several = self.assembly.residue_of_atom[np.asarray(self.atoms.altloc) != ""]
        undecided = np.isin(draft.origin, several[several >= 0])
        waters = np.asarray(self.atoms.xyz, float)[self.waters]
        return replace(draft, undecided=undecided, waters=waters, density=density)

    def edit(self, draft: Draft) -> Edit:
        return edit_table(self.atoms, self.assembly, draft)

    def displaced_waters(self, draft: Draft) -> list[str]:
        """The labels of the waters that the draft's atoms overlap, and the input's did not."""
        atoms = self.atoms
        old, new = (
            np.isfinite(nearest_distances(draft.waters, atoms_of(protein.xyz), CLASH))
            for protein in (self.protein, draft.protein)
        )
        return [f"{atoms.chain[row]}:{atoms.number[row]}" for row in self.waters[new & ~old]]
