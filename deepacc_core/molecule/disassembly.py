"""From a Protein back to a table of atoms."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..amino_acids import ATOM_NAMES, RESIDUE_NAMES
from .atom_table import AtomTable
from .environment import NUCLEIC_ACID, Environment
from .protein import Protein
from .residue import Residue

_STANDARD = frozenset(RESIDUE_NAMES.values())


def protein_atoms(protein: Protein, b_factors: ArrayLike = 0.0) -> AtomTable:
    """Return a row for each atom of `protein.xyz` that is present, in order, with the cell.

    `b_factors` is one value, or one for each residue. The surroundings are left out.
    """
    xyz, sequence, all_residues = protein.xyz, protein.sequence, protein.residues
    owners, slots = np.nonzero(~np.isnan(xyz[..., 0]))
    residues = [all_residues[owner] for owner in owners]
    names = [ATOM_NAMES[sequence[owner]][slot] for owner, slot in zip(owners, slots, strict=True)]
    names = [
        "SE" if name[0] == "S" and residue.name in ("MSE", "SEC") else name
        for name, residue in zip(names, residues, strict=True)
    ]
    return _table(
        residues,
        names,
        xyz=xyz[owners, slots],
        part=protein.chain_index[owners],
        element=["Se" if name == "SE" else name[0] for name in names],
        hetero=[residue.name not in _STANDARD for residue in residues],
        b_factor=np.broadcast_to(b_factors, len(xyz))[owners],
        crystal=protein.environment.crystal,
        experimental=protein.environment.experimental,
    )


def all_atoms(protein: Protein, b_factors: ArrayLike = 0.0) -> AtomTable:
    """As `protein_atoms`, with the surroundings: the inverse of `build_protein`."""
    own, environment = protein_atoms(protein, b_factors), protein.environment
    if not len(environment.xyz):
        return own
    residues, names = _labels(environment)
    # A modified residue's further atoms follow its standard ones.
    labels = map(Residue, own.chain, own.number, own.insertion, own.residue_name)
    last_rows = {residue: row for row, residue in enumerate(labels)}
    after = np.array([last_rows.get(residue, len(own)) for residue in residues])
    columns = own.columns()
    others = _table(
        residues,
        names,
        xyz=environment.xyz,
        part=np.append(columns["part"], len(protein.chains))[after],
        element=np.char.capitalize(environment.elements),
        hetero=environment.kinds != NUCLEIC_ACID,
        b_factor=np.append(columns["b_factor"], 0.0)[after],
    ).columns()
    order = np.argsort(np.append(np.arange(len(own)), after), kind="stable")
    joined: dict[str, Any] = {
        name: np.concatenate([column, others[name]])[order] for name, column in columns.items()
    }
    return replace(own, **joined)


def _labels(environment: Environment) -> tuple[list[Residue], list[str]]:
    if len(environment.names) == len(environment.xyz):
        return list(environment.residues), list(environment.names)
    unnamed = [
        Residue("", number, "", "N" if kind == NUCLEIC_ACID else "UNL")
        for number, kind in enumerate(environment.kinds.tolist(), 1)
    ]
    return unnamed, environment.elements.tolist()


def _table(residues: list[Residue], names: list[str], **columns: Any) -> AtomTable:
    return AtomTable(
        chain=[residue.chain for residue in residues],
        segment=[""] * len(names),
        number=[residue.number for residue in residues],
        insertion=[residue.insertion for residue in residues],
        residue_name=[residue.name for residue in residues],
        name=names,
        altloc=[""] * len(names),
        occupancy=[1.0] * len(names),
        **columns,
    )
