"""A structure's atoms joined to their residues' scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import gemmi
import numpy as np
from numpy.typing import NDArray

from ..atoms import AtomTable, assemble, protein_atoms
from ..molecule.protein import Protein
from ..prediction import Prediction
from ..prediction.fitting import fit_prediction
from ..structure import read_atoms, to_structure
from ..support.files import PathLike, stem


@dataclass(frozen=True, eq=False)
class Scored:
    """`lddt` follows `protein.residues`; `residue_of_atom` is -1 for an atom with no score."""

    protein: Protein
    prediction: Prediction
    atoms: AtomTable
    residue_of_atom: NDArray[np.int64]

    @cached_property
    def lddt(self) -> NDArray[np.float32]:
        return self.prediction.lddt

    def with_scores_as_b_factors(self) -> gemmi.Structure:
        """Every atom, with 0-100 in the B-factor column; 0 where there is no score."""
        scores = np.where(self.residue_of_atom < 0, 0, 100 * self.lddt[self.residue_of_atom])
        atoms = replace(self.atoms, b_factor=scores.astype(float).round(2).tolist())
        return to_structure(atoms, self.protein.name)


def join(structure: PathLike | AtomTable | Protein, prediction: Prediction, frame: int) -> Scored:
    """Raises DeepaccError if the prediction is for other residues or coordinates."""
    if isinstance(structure, Protein):
        protein, atoms = structure, protein_atoms(structure)
        residue_of_atom = np.nonzero(~np.isnan(protein.xyz[..., 0]))[0]
    else:
        if isinstance(structure, AtomTable):
            name, atoms = "model", structure
        else:
            name, atoms = stem(structure), read_atoms(structure, frame)
        protein, residue_of_atom, _ = assemble(name, atoms)
    return Scored(protein, fit_prediction(prediction, protein), atoms, residue_of_atom)
