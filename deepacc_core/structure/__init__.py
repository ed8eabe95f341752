"""Structure files, crystal symmetry and density maps, through gemmi."""

from .reading import (
    model_atoms,
    model_protein,
    read_atoms,
    read_protein,
    read_proteins,
    read_structure,
)
from .symmetry import symmetry_mates
from .tables import atom_table
from .writing import to_structure, write_atoms, write_protein, write_structure

__all__ = [
    "atom_table",
    "model_atoms",
    "model_protein",
    "read_atoms",
    "read_protein",
    "read_proteins",
    "read_structure",
    "symmetry_mates",
    "to_structure",
    "write_atoms",
    "write_protein",
    "write_structure",
]
