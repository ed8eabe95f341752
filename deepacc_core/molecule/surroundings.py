"""Picking a protein's surroundings out of a table of atoms."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import RESIDUE_NAMES
from ..support.limits import LARGEST_COORDINATE
from .atom_table import AtomTable
from .elements import HYDROGENS, METALS, element_of
from .environment import LIGAND, METAL, NUCLEIC_ACID, Environment
from .neighbours import close_pairs
from .residue_names import NUCLEOTIDES, SLOTS, TERMINAL_OXYGENS, WATERS
from .residue_rows import ResidueRows

_STANDARD = frozenset(RESIDUE_NAMES.values())
_SUGAR = frozenset({"C1'", "C4'", "O3'"})
_OVERLAP = 2.0  # Å; atoms of different conformers that are this close exclude each other


def collect_environment(
    atoms: AtomTable, in_chains: list[ResidueRows], others: list[ResidueRows]
) -> Environment:
    """Return the heavy atoms of `others` but water, and those of `in_chains` that fill no slot."""
    others = [site for site in others if site.residue.name not in WATERS]
    found = [(site, row, LIGAND) for site in in_chains for row in _further_atoms(site, atoms)]
    for site, kind in zip(others, _kinds(others, atoms), strict=True):
        found += [(site, row, kind) for row in site.major]
    rows = np.array([row for _, row, _ in found], np.int64)
    given = atoms.element or [""] * len(atoms)
    symbols = [element_of(site.residue.name, atoms.name[row], given[row]) for site, row, _ in found]
    elements = np.array(symbols, "U2")
    kinds = np.where(np.isin(elements, list(METALS)), METAL, [kind for *_, kind in found])
    crystal = None if atoms.crystal is None or atoms.crystal.is_placeholder else atoms.crystal
    in_crystal = crystal is not None and crystal.has_symmetry
    altlocs = [atoms.altloc[row] for row in rows.tolist()]
    environment = Environment(
        xyz=np.reshape(atoms.xyz, (-1, 3))[rows].astype(np.float32),
        elements=elements,
        kinds=kinds.astype(np.int8),
        crystal=crystal,
        experimental=in_crystal if atoms.experimental is None else atoms.experimental,
        residues=tuple(site.residue for site, *_ in found),
        names=tuple(atoms.name[row] for row in rows.tolist()),
        altlocs=np.array(altlocs, "U1") if any(altlocs) else None,
    )
    kept = ~np.isin(elements, ["", *HYDROGENS])
    kept &= (np.abs(environment.xyz) < LARGEST_COORDINATE).all(1)
    owners = np.array([site.rows[0] for site, *_ in found], np.int64)
    kept &= ~np.isin(owners, owners[kept][_outvoted(atoms, rows[kept])])
    return environment.take(kept)


def _further_atoms(site: ResidueRows, atoms: AtomTable) -> list[int]:
    if site.residue.name in _STANDARD:  # whatever else these hold is hydrogen or a virtual site
        return []
    known = SLOTS[site.code].keys() | TERMINAL_OXYGENS
    return [row for row in site.major if atoms.name[row] not in known]


def _kinds(sites: list[ResidueRows], atoms: AtomTable) -> list[int]:
    """A residue of another name that has a ribose and is numbered on from a nucleotide is one."""
    kinds = [NUCLEIC_ACID if site.residue.name in NUCLEOTIDES else LIGAND for site in sites]
    onward = list(zip(range(1, len(sites)), range(len(sites) - 1), strict=True))
    for this, beside in onward + [pair[::-1] for pair in reversed(onward)]:
        own, other = sites[this].residue, sites[beside].residue
        adjacent = own.chain == other.chain and abs(own.number - other.number) <= 1
        if adjacent and (kinds[this], kinds[beside]) == (LIGAND, NUCLEIC_ACID):
            has_sugar = {atoms.name[row] for row in sites[this].rows} >= _SUGAR
            kinds[this] = NUCLEIC_ACID if has_sugar else LIGAND
    return kinds


def _outvoted(atoms: AtomTable, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """The places in `rows` of atoms that a more occupied conformer of another ligand displaces."""
    places = np.flatnonzero([bool(atoms.altloc[row]) for row in rows.tolist()])
    labelled = rows[places]
    altlocs = np.array([atoms.altloc[row] for row in labelled], str)
    occupancies = np.round([atoms.occupancy[row] for row in labelled], 3)
    xyz = np.reshape(atoms.xyz, (-1, 3))[labelled]
    own, other, _ = close_pairs(xyz, xyz, _OVERLAP)
    tied = (occupancies[own] == occupancies[other]) & (altlocs[own] > altlocs[other])
    lesser = (occupancies[own] < occupancies[other]) & (altlocs[own] != altlocs[other])
    return places[own[tied | lesser]]
