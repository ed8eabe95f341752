"""A structure's atoms joined to their residues' scores."""

from __future__ import annotations

from dataclasses import dataclass, replace

import gemmi
import numpy as np
from numpy.typing import NDArray

from ..atoms import AtomTable, assemble, protein_atoms
from ..errors import DeepaccError
from ..molecule.protein import Protein
from ..molecule.residue_names import PARENTS
from ..prediction import Prediction
from ..structure import read_atoms, read_structure, to_structure
from ..support.files import PathLike, stem


@dataclass(frozen=True, eq=False)
class Scored:
    """`lddt` follows `protein.residues`; `residue_of_atom` is -1 for an atom with no score."""

    protein: Protein
    lddt: NDArray[np.float32]
    network: str
    atoms: AtomTable
    residue_of_atom: NDArray[np.int64]
    source: PathLike | None

    def with_scores_as_b_factors(self) -> gemmi.Structure:
        """Every atom, with 0-100 in the B-factor column; 0 where there is no score."""
        scores = np.where(self.residue_of_atom < 0, 0, 100 * self.lddt[self.residue_of_atom])
        atoms = replace(self.atoms, b_factor=scores.astype(float).round(2).tolist())
        structure = to_structure(atoms, self.protein.name)
        if self.source is not None:
            original = read_structure(self.source)
            structure.cell, structure.spacegroup_hm = original.cell, original.spacegroup_hm
        return structure


def join(structure: PathLike | AtomTable | Protein, prediction: Prediction) -> Scored:
    """Raises DeepaccError if the prediction is for other residues."""
    source = None
    if isinstance(structure, Protein):
        protein, atoms = structure, protein_atoms(structure)
        xyz = np.concatenate([chain.xyz for chain in protein.chains])
        residue_of_atom = np.nonzero(~np.isnan(xyz[..., 0]))[0]
    else:
        if isinstance(structure, AtomTable):
            name, atoms = "model", structure
        else:
            name, atoms, source = stem(structure), read_atoms(structure), structure
        protein, residue_of_atom, _ = assemble(name, atoms)
    _check_fit(protein, prediction)
    return Scored(protein, prediction.lddt, prediction.model, atoms, residue_of_atom, source)


def _check_fit(protein: Protein, prediction: Prediction) -> None:
    own, predicted = protein.residues, prediction.residues
    if len(own) != len(predicted):
        raise DeepaccError(
            f"the prediction has {len(predicted)} residues but {protein.name} has {len(own)}"
        )
    for residue, other in zip(own, predicted, strict=True):
        if other.name != "UNK" and PARENTS.get(other.name) != PARENTS.get(residue.name):
            raise DeepaccError(
                f"the prediction has {other.name} where {protein.name} has "
                f"{residue.name} {residue.label}"
            )
