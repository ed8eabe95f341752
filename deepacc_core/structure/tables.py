"""From gemmi's hierarchy to a table of atoms."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import gemmi
import numpy as np
from numpy.typing import NDArray

from ..atoms import AtomTable
from ..molecule.environment import Crystal
from ..molecule.periodic import made_whole


def model_table(structure: gemmi.Structure, model: gemmi.Model) -> AtomTable:
    """Every atom of one of a structure's models, made whole, with what the header says of it."""
    crystal = Crystal(structure.cell.parameters, structure.spacegroup_hm)
    atoms = replace(
        atom_table(model),
        crystal=None if crystal.is_placeholder else crystal,
        experimental=_is_experimental(structure),
        seqres=_seqres(structure, model) or None,
    )
    return made_whole(atoms)


def _seqres(structure: gemmi.Structure, model: gemmi.Model) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for chain in model:
        # A PDB file's entities are named after their chains.
        entity = structure.get_entity_of(chain.get_polymer()) if chain.get_polymer() else None
        if entity is None and structure.input_format == gemmi.CoorFormat.Pdb:
            entity = structure.get_entity(chain.name)
        if entity is not None and entity.full_sequence:
            found.setdefault(chain.name, list(map(gemmi.Entity.first_mon, entity.full_sequence)))
    return found


def _is_experimental(structure: gemmi.Structure) -> bool | None:
    if method := dict(structure.info).get("_exptl.method", "").upper():
        return not any(word in method for word in ("THEORETICAL", "PREDICT", "MODEL"))
    return True if structure.resolution > 0 else None


def atom_table(model: gemmi.Model) -> AtomTable:
    """Every atom of a gemmi model."""
    scratch = gemmi.Structure()
    scratch.add_model(model)
    residues, sizes = [], []
    for part, chain in enumerate(scratch[0]):
        chain_id, chain.name = chain.name, ""
        # In mmCIF the label_asym_id tells apart polymers that share a chain id.
        several = len({residue.subchain for residue in chain if residue.label_seq}) > 1
        for residue in chain:
            seqid = residue.seqid
            if seqid.num is None:
                raise ValueError(f"a {residue.name} in chain '{chain_id}' has no number")
            segment = residue.subchain if several else residue.segment
            residues.append((chain_id, segment, seqid.num, seqid.icode.strip(), residue.name, part))
            sizes.append(len(residue))
            # FlatStructure takes no name longer than seven characters.
            residue.name = residue.subchain = residue.entity_id = ""
    flat: Any = gemmi.FlatStructure(scratch)
    flat.strings_as_numbers = False
    owner = np.repeat(np.arange(len(sizes)), sizes)
    order = _file_order(owner, flat)
    columns = np.array(residues, object).reshape(-1, 6)[owner[order]].T.tolist()
    return AtomTable(
        chain=columns[0],
        segment=columns[1],
        number=columns[2],
        insertion=columns[3],
        residue_name=columns[4],
        name=_text(flat.atom_names[order]),
        altloc=_text(flat.altlocs[order].view("S1")),
        occupancy=flat.occ[order],
        xyz=flat.pos[order],
        part=columns[5],
        element=_text(flat.element_names[order]),
        hetero=flat.het_flags[order] == ord("H"),
        b_factor=flat.b_iso[order],
        charge=flat.charge[order],
    )


def _text(column: NDArray[np.bytes_]) -> list[str]:
    """Decode as Latin-1, many times faster than `astype(str)`."""
    return column.view(np.uint8).astype(np.uint32).view(f"U{column.itemsize}").tolist()


def _file_order(owner: NDArray[np.int64], flat: Any) -> NDArray[np.int64]:
    """gemmi merges residues that share a name and number; serial numbers tell them apart."""
    alpha_owners = owner[(flat.atom_names == b"CA") & (flat.altlocs == 0)]
    if (np.diff(alpha_owners) == 0).any() and len(np.unique(flat.serials)) == len(owner):
        return np.argsort(flat.serials)
    return np.arange(len(owner))
