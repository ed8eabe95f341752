"""A table of atoms, and the way from it to a Protein and back. Needs numpy alone."""

from .molecule.assembly import Assembly, assemble, build_protein
from .molecule.atom_table import AtomTable
from .molecule.disassembly import all_atoms, protein_atoms

__all__ = ["Assembly", "AtomTable", "all_atoms", "assemble", "build_protein", "protein_atoms"]
