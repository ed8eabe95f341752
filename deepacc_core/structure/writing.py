"""Write PDB and mmCIF files. The name decides the format."""

from __future__ import annotations

from functools import partial
from itertools import groupby

import gemmi
import numpy as np
from numpy.typing import ArrayLike

from ..atoms import AtomTable, all_atoms
from ..errors import DeepaccError
from ..molecule.elements import element_of
from ..molecule.protein import Protein
from ..support.compression import content_suffix
from ..support.files import PathLike, stem, write_text
from .pdb_text import stand_ins


def write_protein(protein: Protein, path: PathLike, b_factors: ArrayLike = 0.0) -> None:
    """Write the heavy atoms, surroundings and cell. `b_factors` is one value, or one a residue."""
    write_atoms(all_atoms(protein, b_factors), path)


def write_atoms(atoms: AtomTable, path: PathLike) -> None:
    """Write a table of atoms as `write_structure` does."""
    write_structure(to_structure(atoms, stem(path)), path)


def to_structure(atoms: AtomTable, name: str = "model") -> gemmi.Structure:
    """A table of atoms as a gemmi structure of one model, in the same order."""
    model = gemmi.Model(1)
    xyz = np.asarray(atoms.xyz, float).tolist()
    parts = atoms.part or [0] * len(atoms)
    for (chain_id, _), rows in groupby(
        range(len(atoms)), lambda row: (atoms.chain[row], parts[row])
    ):
        chain = gemmi.Chain(chain_id)
        for _, same_residue in groupby(rows, partial(_residue_key, atoms)):
            chain.add_residue(_residue(atoms, list(same_residue), xyz))
        model.add_chain(chain)
    structure = gemmi.Structure()
    structure.name = name
    structure.add_model(model)
    # A cell says nothing true of coordinates that have left its frame.
    if atoms.crystal and atoms.crystal.motion is None:
        structure.cell = gemmi.UnitCell(*atoms.crystal.cell)
        structure.spacegroup_hm = atoms.crystal.space_group
    return structure


def _residue_key(atoms: AtomTable, row: int) -> tuple[str, int, str, str]:
    return atoms.segment[row], atoms.number[row], atoms.insertion[row], atoms.residue_name[row]


def _residue(atoms: AtomTable, rows: list[int], xyz: list[list[float]]) -> gemmi.Residue:
    residue = gemmi.Residue()
    residue.segment, number, insertion, residue.name = _residue_key(atoms, rows[0])
    residue.seqid = gemmi.SeqId(number, insertion or " ")
    residue.het_flag = "H" if atoms.hetero and atoms.hetero[rows[0]] else "A"
    for row in rows:
        atom = gemmi.Atom()
        atom.name, atom.altloc = atoms.name[row], atoms.altloc[row] or "\0"
        atom.pos, atom.occ = gemmi.Position(*xyz[row]), atoms.occupancy[row]
        given = atoms.element[row] if atoms.element else ""
        atom.element = gemmi.Element(element_of(residue.name, atom.name, given) or given)
        atom.b_iso = atoms.b_factor[row] if atoms.b_factor else 0.0
        atom.charge = atoms.charge[row] if atoms.charge else 0
        residue.add_atom(atom)
    return residue


def write_structure(structure: gemmi.Structure, path: PathLike) -> None:
    """Write atomically: mmCIF for `.cif` and `.mmcif`, otherwise PDB; compressed by the name."""
    suffix = content_suffix(path)
    if suffix in (".bcif", ".gro", ".pqr"):
        raise DeepaccError(f"{path}: {suffix} files are read but not written; use .pdb or .cif")
    structure = structure.clone()
    structure.setup_entities()
    if suffix in (".cif", ".mmcif"):
        structure.name = "_".join(structure.name.split()).encode("ascii", "replace").decode()
        text = structure.make_mmcif_document().as_string()
    else:
        text = _pdb_text(structure, path)
    write_text(path, text)


def _pdb_text(structure: gemmi.Structure, path: PathLike) -> str:
    """A residue name may take the blank column before the chain id, as CHARMM's TIP3 does."""
    long_names: dict[str, str] = {}
    unused = stand_ins(3)
    for chain in (chain for model in structure for chain in model):
        too_long = [chain.name] if len(chain.name) > 2 else []
        room = 4 if len(chain.name) < 2 else 3
        too_long += [residue.name for residue in chain if len(residue.name) > room]
        if too_long:
            raise DeepaccError(
                f"{path}: the name '{too_long[0]}' does not fit the PDB format; write a .cif file"
            )
        for residue in chain:
            if len(name := residue.name) == 4:
                residue.name = long_names[name] = long_names.get(name) or next(unused)
    text = structure.make_pdb_string()
    for name, stand_in in long_names.items():
        text = text.replace(f"{stand_in} ", name)
    return text
