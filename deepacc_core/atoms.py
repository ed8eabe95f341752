"""From a table of atoms to a Protein. Files and viewers both come this way, so they agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import dist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .amino_acids import ATOM_NAMES, ATOM_SLOTS, CA, RESIDUE_NAMES, UNKNOWN, C, N
from .errors import DeepaccError
from .molecule.geometry import LONGEST_PEPTIDE_BOND
from .molecule.protein import WATER, Chain, LeftOut, Protein, Residue
from .molecule.residue_names import NUCLEOTIDES, PARENTS, SLOTS, TERMINAL_OXYGENS, WATERS
from .support.limits import check_size

INCOMPLETE = "without N, CA or C"
LIGAND = "ligand, ion or other group"


@dataclass(frozen=True, eq=False)
class AtomTable:
    """Every atom of one model in file order, one column for each property; "" where blank.

    `part` counts the TER records before each atom, where those are known. The columns after it
    are only carried along, for writing files.
    """

    chain: Sequence[str]
    segment: Sequence[str]
    number: Sequence[int]
    insertion: Sequence[str]
    residue_name: Sequence[str]
    name: Sequence[str]
    altloc: Sequence[str]
    occupancy: Sequence[float]
    xyz: NDArray[np.floating]
    part: Sequence[int] | None = None
    element: Sequence[str] | None = None
    hetero: Sequence[bool] | None = None
    b_factor: Sequence[float] | None = None
    charge: Sequence[int] | None = None

    def __len__(self) -> int:
        return len(self.name)

    def columns(self) -> dict[str, NDArray[Any]]:
        """The columns that are present, as arrays. `AtomTable(**columns)` undoes it."""
        return {
            name: np.asarray(column) for name, column in vars(self).items() if column is not None
        }

    def take(self, rows: ArrayLike) -> AtomTable:
        """The rows that an index array or a mask picks."""
        index = np.asarray(rows)
        picked: dict[str, Any] = {name: array[index] for name, array in self.columns().items()}
        return AtomTable(**picked)

    def __post_init__(self) -> None:
        # Lists index many times faster than arrays, and hold plain str and int.
        for name, column in vars(self).items():
            if name != "xyz" and isinstance(column, np.ndarray):
                object.__setattr__(self, name, column.tolist())


class Assembly(NamedTuple):
    """A protein, and where each row of its atom table went.

    `residue_of_atom` indexes `protein.residues`, hydrogens and unused conformers included.
    `slot_of_atom` indexes the 14 atoms of `Chain.xyz`. Both are -1 where there is none.
    """

    protein: Protein
    residue_of_atom: NDArray[np.int64]
    slot_of_atom: NDArray[np.int64]


@dataclass(eq=False)
class _Site:
    """One position in a chain, with all its conformers."""

    residue: Residue
    segment: str
    part: int
    rows: list[int]
    chosen: dict[int, int] = field(default_factory=dict)  # slot to row
    terminal: bool = False

    @property
    def code(self) -> str:
        return PARENTS.get(self.residue.name, UNKNOWN)


def build_protein(name: str, atoms: AtomTable) -> Protein:
    """The protein chains among the atoms. All else is listed in `Protein.left_out`."""
    return assemble(name, atoms).protein


def assemble(name: str, atoms: AtomTable) -> Assembly:
    """As `build_protein`, with the way back from residues to the table's rows."""
    xyz = np.asarray(atoms.xyz, np.float32).reshape(-1, 3)
    left_out: list[LeftOut] = []
    by_chain_id: dict[str, list[_Site]] = {}
    lone_alpha_carbons = 0
    for site in _sites(atoms):
        if site.residue.name not in WATERS:
            _choose_atoms(site, atoms)
        if site.chosen.keys() >= {N, CA, C}:
            by_chain_id.setdefault(site.residue.chain, []).append(site)
        else:
            left_out.append(LeftOut(site.residue, _reason(site.residue.name)))
            lone_alpha_carbons += site.residue.name in PARENTS and CA in site.chosen
    groups = [group for sites in by_chain_id.values() for group in _chains(sites, xyz, left_out)]
    if not groups:
        cause = (
            "only Cα atoms; each residue needs N, CA and C" if lone_alpha_carbons else "no protein"
        )
        raise DeepaccError(f"{name}: {cause}")
    groups.sort(key=lambda group: group[0].rows[0])
    check_size(name, [len(group) for group in groups])

    sites = [site for group in groups for site in group]
    residue_of_atom, slot_of_atom = np.full((2, len(xyz)), -1, np.int64)
    residue_of_atom[[row for site in sites for row in site.rows]] = np.repeat(
        np.arange(len(sites)), [len(site.rows) for site in sites]
    )
    rows = np.array([row for site in sites for row in site.chosen.values()])
    slot_of_atom[rows] = [slot for site in sites for slot in site.chosen]
    if (bad := rows[~(np.abs(xyz[rows]) < 1e6).all(1)]).size:
        where = sites[residue_of_atom[bad[0]]].residue
        raise DeepaccError(
            f"{name}: atom {atoms.name[bad[0]]} of {where.name} {where.label} "
            "has a coordinate that is NaN or out of range"
        )
    slots = np.full((len(sites), ATOM_SLOTS, 3), np.nan, np.float32)
    slots[residue_of_atom[rows], slot_of_atom[rows]] = xyz[rows]
    ends = np.cumsum([len(group) for group in groups])
    chains = tuple(
        Chain(tuple(site.residue for site in group), "".join(site.code for site in group), part)
        for group, part in zip(groups, np.split(slots, ends[:-1]), strict=True)
    )
    for chain in chains:
        _check_geometry(name, chain)
    return Assembly(Protein(name, chains, tuple(left_out)), residue_of_atom, slot_of_atom)


def protein_atoms(protein: Protein, b_factors: ArrayLike = 0.0) -> AtomTable:
    """The inverse of `build_protein`. `b_factors` is one value, or one for each residue."""
    xyz = np.concatenate([chain.xyz for chain in protein.chains])
    sequence = "".join(chain.sequence for chain in protein.chains)
    owners, slots = np.nonzero(~np.isnan(xyz[..., 0]))
    all_residues = protein.residues
    residues = [all_residues[owner] for owner in owners]
    names = [ATOM_NAMES[sequence[owner]][slot] for owner, slot in zip(owners, slots, strict=True)]
    names = [
        "SE" if name[0] == "S" and residue.name in ("MSE", "SEC") else name
        for name, residue in zip(names, residues, strict=True)
    ]
    chain_of_residue = np.repeat(range(len(protein.chains)), list(map(len, protein.chains)))
    standard = set(RESIDUE_NAMES.values())
    return AtomTable(
        chain=[residue.chain for residue in residues],
        segment=[""] * len(names),
        number=[residue.number for residue in residues],
        insertion=[residue.insertion for residue in residues],
        residue_name=[residue.name for residue in residues],
        name=names,
        altloc=[""] * len(names),
        occupancy=[1.0] * len(names),
        xyz=xyz[owners, slots],
        part=chain_of_residue[owners].tolist(),
        element=["Se" if name == "SE" else name[0] for name in names],
        hetero=[residue.name not in standard for residue in residues],
        b_factor=np.broadcast_to(b_factors, len(xyz))[owners].tolist(),
    )


def _sites(atoms: AtomTable) -> list[_Site]:
    """Group atoms into residues. A second CA under one number starts another residue."""
    keys = list(zip(atoms.chain, atoms.segment, atoms.number, atoms.insertion, strict=True))
    starts = [row for row in range(len(keys)) if row == 0 or keys[row] != keys[row - 1]]
    sites: list[_Site] = []
    latest: dict[tuple[str, str, int, str], _Site] = {}
    for start, stop in zip(starts, [*starts[1:], len(keys)], strict=False):
        chain, segment, number, insertion = key = keys[start]
        for rows in _residue_rows(atoms, start, stop):
            residue = Residue(chain, int(number), insertion, atoms.residue_name[rows[0]])
            earlier = latest.get(key)
            if earlier and earlier.residue == residue and _completes(earlier.rows, rows, atoms):
                earlier.rows += rows
            else:
                part = 0 if atoms.part is None else atoms.part[start]
                latest[key] = _Site(residue, segment, part, rows)
                sites.append(latest[key])
    return sites


def _residue_rows(atoms: AtomTable, start: int, stop: int) -> list[list[int]]:
    """Split a run of atoms with one number where the residue name changes or its atoms recur."""
    names, residue_names = atoms.name[start:stop], atoms.residue_name[start:stop]
    if len(set(names)) == len(names) and len(set(residue_names)) == 1:
        return [list(range(start, stop))]
    runs: list[list[int]] = [[]]
    seen: set[tuple[str, str]] = set()
    for row in range(start, stop):
        atom = atoms.name[row], atoms.altloc[row]
        renamed = row > start and atoms.residue_name[row] != atoms.residue_name[row - 1]
        alternative = atoms.altloc[row] or atoms.altloc[row - 1]
        if (renamed and not alternative) or (atom in seen and atom[0] in ("N", "CA")):
            runs.append([])
            seen.clear()
        runs[-1].append(row)
        seen.add(atom)
    return runs


def _completes(earlier: list[int], rows: list[int], atoms: AtomTable) -> bool:
    """Whether these are more atoms of an earlier residue, as when hydrogens come last."""
    seen = {(atoms.name[row], atoms.altloc[row]) for row in earlier}
    return not any((atoms.name[row], atoms.altloc[row]) in seen for row in rows)


def _choose_atoms(site: _Site, atoms: AtomTable) -> None:
    """Fill the residue's slots, from its most occupied conformer first."""
    rows = site.rows
    if alternatives := [row for row in rows if atoms.altloc[row]]:
        occupancies: dict[str, list[float]] = {}
        for row in alternatives:
            occupancies.setdefault(atoms.altloc[row], []).append(atoms.occupancy[row])
        # Rounded, so that a viewer's float32 breaks ties as the file's text does.
        rank = {altloc: (-round(max(values), 3), altloc) for altloc, values in occupancies.items()}
        alternatives.sort(key=lambda row: rank[atoms.altloc[row]])
        site.residue = site.residue._replace(name=atoms.residue_name[alternatives[0]])
        rows = [row for row in rows if not atoms.altloc[row]]
        rows += [row for row in alternatives if atoms.residue_name[row] == site.residue.name]
    slots, names = SLOTS[site.code], atoms.name
    site.chosen = {slots[names[row]]: row for row in reversed(rows) if names[row] in slots}
    site.terminal = not TERMINAL_OXYGENS.isdisjoint([names[row] for row in rows])


def _reason(residue_name: str) -> str:
    if residue_name in WATERS:
        return WATER
    if residue_name in NUCLEOTIDES:
        return "nucleic acid"
    return INCOMPLETE if residue_name in PARENTS else LIGAND


def _chains(
    sites: list[_Site], xyz: NDArray[np.float32], left_out: list[LeftOut]
) -> list[list[_Site]]:
    """Split the residues that share a chain id into molecules, setting ligands aside."""
    carbons = xyz[[site.chosen[C] for site in sites]].tolist()
    nitrogens = xyz[[site.chosen[N] for site in sites]].tolist()
    fragments = [[sites[0]]]
    for site, carbon, nitrogen in zip(sites[1:], carbons, nitrogens[1:], strict=False):
        if dist(carbon, nitrogen) > LONGEST_PEPTIDE_BOND:
            fragments.append([])
        fragments[-1].append(site)

    chains: list[list[_Site]] = []
    taken: set[tuple[int, str]] = set()
    for fragment in fragments:
        first, alone = fragment[0], len(fragment) == 1
        last = chains[-1][-1] if chains else None
        follows = last is not None and first.residue.number == last.residue.number + 1
        # Cofactors such as SAH have an amino acid's atom names.
        if alone and not follows and first.residue.name not in PARENTS:
            left_out.append(LeftOut(first.residue, LIGAND))
            continue
        numbers = {(site.residue.number, site.residue.insertion) for site in fragment}
        # A bound amino acid can be judged only among the residues around it.
        if last is None or (not alone and (numbers & taken or _ends_chain(last, first))):
            chains.append([])
            taken = set()
        chains[-1] += fragment
        taken |= numbers
    return chains


def _ends_chain(last: _Site, following: _Site) -> bool:
    """Whether two unbonded residues are different molecules, not the two sides of a gap."""
    skips_numbers = following.residue.number > last.residue.number + 1
    return (
        last.segment != following.segment
        or (last.part != following.part and not skips_numbers)
        or (last.terminal and not (skips_numbers and last.residue.chain))
    )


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
