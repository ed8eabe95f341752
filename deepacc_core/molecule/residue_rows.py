"""Grouping a table's atoms into residues, and choosing among their conformers."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne

from ..amino_acids import UNKNOWN
from .atom_table import AtomTable
from .residue import Residue
from .residue_names import PARENTS, SLOTS, TERMINAL_OXYGENS


@dataclass(eq=False, slots=True)
class ResidueRows:
    """One residue's rows of an atom table, with all its conformers."""

    residue: Residue
    segment: str
    part: int
    rows: list[int]
    major: list[int] = field(default_factory=list)  # the rows of the most occupied conformer
    chosen: dict[int, int] = field(default_factory=dict)  # slot to row
    terminal: bool = False

    @property
    def code(self) -> str:
        return PARENTS.get(self.residue.name, UNKNOWN)


def group_residues(atoms: AtomTable) -> list[ResidueRows]:
    """Group atoms into residues. A second CA under one number starts another residue."""
    columns = atoms.chain, atoms.segment, atoms.number, atoms.insertion
    keys, following = (zip(*(each[skip:] for each in columns), strict=True) for skip in (0, 1))
    starts = [0, *compress(count(1), map(ne, keys, following))] if len(atoms) else []
    sites: list[ResidueRows] = []
    latest: dict[tuple[str, str, int, str], ResidueRows] = {}
    for start, stop in zip(starts, [*starts[1:], len(atoms)], strict=False):
        chain, segment = atoms.chain[start], atoms.segment[start]
        number, insertion = atoms.number[start], atoms.insertion[start]
        key = chain, segment, number, insertion
        for rows in _residue_rows(atoms, start, stop):
            residue = Residue(chain, int(number), insertion, atoms.residue_name[rows[0]])
            earlier = latest.get(key)
            if earlier and earlier.residue == residue and _completes(earlier.rows, rows, atoms):
                earlier.rows += rows
            else:
                part = 0 if atoms.part is None else atoms.part[start]
                latest[key] = ResidueRows(residue, segment, part, rows)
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


def choose_atoms(site: ResidueRows, atoms: AtomTable) -> None:
    """Fill the residue's slots, from its most occupied conformer first."""
    rows = site.major = site.rows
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
        site.major = [
            row for row in rows if atoms.altloc[row] in ("", atoms.altloc[alternatives[0]])
        ]
    slots, names = SLOTS[site.code], atoms.name
    site.chosen = {slots[names[row]]: row for row in reversed(rows) if names[row] in slots}
    site.terminal = not TERMINAL_OXYGENS.isdisjoint([names[row] for row in rows])
