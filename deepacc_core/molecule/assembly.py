"""From a table of atoms to a Protein. Files and viewers both come this way, so they agree."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import ATOM_NAMES, ATOM_SLOTS, CA, C, N
from ..errors import DeepaccError
from ..support.limits import LARGEST_COORDINATE, check_size
from .atom_table import AtomTable
from .bonded_order import bonded_order
from .chains import split_chains
from .periodic import made_whole
from .protein import WATER, Chain, LeftOut, Protein, consecutive_slices
from .residue_names import NUCLEOTIDES, PARENTS, WATERS
from .residue_rows import ResidueRows, choose_atoms, group_residues
from .surroundings import collect_environment

INCOMPLETE = "without N, CA or C"
OTHER_GROUP = "ligand, ion or other group"


class Assembly(NamedTuple):
    """A protein, and where each row of its atom table went.

    `residue_of_atom` indexes `protein.residues`, hydrogens and unused conformers included.
    `slot_of_atom` indexes the 14 atoms of `Chain.xyz`. Both are -1 where there is none.
    """

    protein: Protein
    residue_of_atom: NDArray[np.int64]
    slot_of_atom: NDArray[np.int64]


def build_protein(name: str, atoms: AtomTable) -> Protein:
    """Return the protein chains among the atoms, each in bonded order, and their surroundings.

    Every residue that is in no chain is listed in `Protein.left_out`.
    """
    return assemble(name, atoms).protein


def assemble(name: str, atoms: AtomTable) -> Assembly:
    """As `build_protein`, with the way back from residues to the table's rows."""
    atoms = made_whole(_upper_case(atoms))
    xyz = np.asarray(atoms.xyz, np.float32).reshape(-1, 3)
    everything = group_residues(atoms)
    groups = _protein_chains(name, atoms, everything, xyz)
    check_size(name, [len(group) for group in groups])
    parts = consecutive_slices(map(len, groups))

    listed = [site for group in groups for site in group]
    row_of_slot = np.full((len(listed), ATOM_SLOTS), -1)
    row_of_slot[
        np.repeat(np.arange(len(listed)), [len(site.chosen) for site in listed]),
        [slot for site in listed for slot in site.chosen],
    ] = [row for site in listed for row in site.chosen.values()]
    _check_coordinates(name, atoms, listed, row_of_slot)
    slots = np.where(row_of_slot[..., None] >= 0, xyz[row_of_slot], np.float32("nan"))
    order = np.concatenate([part.start + bonded_order(slots[part]) for part in parts])
    sites = [listed[index] for index in order.tolist()]
    slots, row_of_slot = slots[order], row_of_slot[order]

    b_factors = altlocs = None
    if atoms.b_factor is not None:
        b_factors = np.array([atoms.b_factor[row] for row in row_of_slot[:, CA]], np.float32)
    if any(atoms.altloc):
        altlocs = np.where(row_of_slot >= 0, np.array(atoms.altloc, "U1")[row_of_slot], "")
    chains = tuple(
        Chain(
            residues=tuple(site.residue for site in sites[part]),
            sequence="".join(site.code for site in sites[part]),
            xyz=slots[part],
            b_factors=None if b_factors is None else b_factors[part],
            altlocs=None if altlocs is None else altlocs[part],
        )
        for part in parts
    )
    for chain in chains:
        _check_geometry(name, chain)

    residue_of_atom, slot_of_atom = np.full((2, len(xyz)), -1, np.int64)
    residue_of_atom[[row for site in sites for row in site.rows]] = np.repeat(
        np.arange(len(sites)), [len(site.rows) for site in sites]
    )
    slot_of_atom[row_of_slot[row_of_slot >= 0]] = np.nonzero(row_of_slot >= 0)[1]
    in_chains = set(sites)
    others = [site for site in everything if site not in in_chains]
    protein = Protein(
        name=name,
        chains=chains,
        left_out=tuple(LeftOut(site.residue, _reason(site.residue.name)) for site in others),
        environment=collect_environment(atoms, sites, others),
        file_order=None if (np.diff(order) > 0).all() else order,
    )
    return Assembly(protein, residue_of_atom, slot_of_atom)


def _upper_case(atoms: AtomTable) -> AtomTable:
    if all(name == name.upper() for name in {*atoms.residue_name, *atoms.name}):
        return atoms
    residue_names, names = (list(map(str.upper, each)) for each in (atoms.residue_name, atoms.name))
    return replace(atoms, residue_name=residue_names, name=names)


def _protein_chains(
    name: str, atoms: AtomTable, sites: list[ResidueRows], xyz: NDArray[np.float32]
) -> list[list[ResidueRows]]:
    by_chain_id: dict[str, list[ResidueRows]] = {}
    for site in sites:
        if site.residue.name not in WATERS:
            choose_atoms(site, atoms)
        if site.chosen.keys() >= {N, CA, C}:
            by_chain_id.setdefault(site.residue.chain, []).append(site)
    groups = [group for same_id in by_chain_id.values() for group in split_chains(same_id, xyz)]
    if groups:
        return sorted(groups, key=lambda group: group[0].rows[0])
    if any(site.residue.name in PARENTS and CA in site.chosen for site in sites):
        raise DeepaccError(f"{name}: only Cα atoms; each residue needs N, CA and C")
    raise DeepaccError(f"{name}: no protein")


def _check_coordinates(
    name: str, atoms: AtomTable, sites: list[ResidueRows], row_of_slot: NDArray[np.int64]
) -> None:
    usable = np.abs(np.reshape(atoms.xyz, (-1, 3))).max(1) < LARGEST_COORDINATE
    for index, slot in np.argwhere((row_of_slot >= 0) & ~usable[row_of_slot])[:1]:
        residue = sites[index].residue
        raise DeepaccError(
            f"{name}: atom {atoms.name[row_of_slot[index, slot]]} of {residue.name} "
            f"{residue.label} has a coordinate that is NaN or out of range"
        )


def _reason(residue_name: str) -> str:
    if residue_name in WATERS:
        return WATER
    if residue_name in NUCLEOTIDES:
        return "nucleic acid"
    return INCOMPLETE if residue_name in PARENTS else OTHER_GROUP


def _check_geometry(name: str, chain: Chain) -> None:
    def describe(index: int, slot: int) -> str:
        residue = chain.residues[index]
        return f"{ATOM_NAMES[chain.sequence[index]][slot]} of {residue.name} {residue.label}"

    indices, slots = np.nonzero(~np.isnan(chain.xyz[..., 0]))
    points = chain.xyz[indices, slots]
    order = np.lexsort(points.T)
    if (same := np.flatnonzero((points[order[1:]] == points[order[:-1]]).all(1))).size:
        first, second = (describe(indices[k], slots[k]) for k in order[same[0] : same[0] + 2])
        raise DeepaccError(f"{name}: coincident atoms: {first} and {second}")
    n, ca, c = chain.xyz[:, N], chain.xyz[:, CA], chain.xyz[:, C]
    if (flat := np.flatnonzero(np.linalg.norm(np.cross(n - ca, c - ca), axis=1) < 1e-3)).size:
        raise DeepaccError(f"{name}: {describe(flat[0], CA)} lies in line with its N and C")
