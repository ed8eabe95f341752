"""A refined draft laid onto the table of all atoms that it came from."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...amino_acids import ATOM_NAMES, ATOM_SLOTS, CA, C, N, type_indices
from ...atoms import Assembly, AtomTable
from ...mechanics.chemistry import BONDS, SG
from ...mechanics.kernels import Array
from ...mechanics.torsion_tree import riders
from ...molecule.elements import HYDROGENS, atom_elements
from ...molecule.geometry import length
from ...molecule.residue_names import TERMINAL_OXYGENS
from ..draft import Draft
from ..surroundings import LONGEST_DISULFIDE
from .hydrogens import residue_hydrogens


class Edit(NamedTuple):
    """A table made from the table `source`, and for each of its rows where that came from.

    A row is the source's row `rows`; or, if its `sides` is -1 or 1, a new atom just before or after
    that one, of the residue `offsets` further along the chain.
    """

    source: AtomTable
    atoms: AtomTable
    rows: Array
    sides: Array
    offsets: Array


def edit_table(atoms: AtomTable, assembly: Assembly, draft: Draft) -> Edit:
    """Return the table with the draft's changes.

    A changed residue carries its hydrogens and terminal oxygen along, and loses its minor
    conformers. A new or completed one gets hydrogens if its neighbours have them.
    """
    new, known = draft.protein.xyz, draft.origin >= 0
    old = np.full(new.shape, np.nan, new.dtype)
    old[known] = assembly.protein.xyz
    owner = np.append(np.flatnonzero(known), -1)[assembly.residue_of_atom]
    slot, columns = assembly.slot_of_atom, atoms.columns()
    bridged = _bridged(draft, new) & ~_bridged(draft, old)
    changed = (np.nan_to_num(new) != np.nan_to_num(old)).any((1, 2)) | bridged
    touched = (owner >= 0) & changed[owner]
    placed = touched & (slot >= 0)

    # What rides on a residue is no use once it has gained atoms or a bond.
    after_new, before_new = (np.roll(~known, step) for step in (1, -1))
    gained = (np.isnan(old) != np.isnan(new)).any((1, 2)) | (after_new & draft.joined) | bridged
    hydrogen = np.isin(atom_elements(atoms), HYDROGENS)
    terminal = np.isin(columns["name"], list(TERMINAL_OXYGENS)) & (slot < 0)
    ends = ~(before_new & np.roll(draft.joined, -1))
    conformer = np.full(len(new), "", columns["altloc"].dtype)
    chosen = placed & (columns["altloc"] != "")
    conformer[owner[chosen]] = columns["altloc"][chosen]
    riding = (hydrogen & ~gained[owner]) | (terminal & ends[owner])
    riding &= touched & ((columns["altloc"] == "") | (columns["altloc"] == conformer[owner]))

    points = np.array(atoms.xyz, float)
    points[placed] = new[owner[placed], slot[placed]]
    points[riding] = _carried(draft, old, points[riding], owner[riding])
    columns["xyz"] = points
    several = touched & (columns["altloc"] != "")
    columns["altloc"] = np.where(several, "", columns["altloc"])
    columns["occupancy"] = np.where(several, 1.0, columns["occupancy"])
    labels = draft.protein.residues
    built = {labels[index] for index in np.flatnonzero(~known)}
    listed = zip(atoms.chain, atoms.number, atoms.insertion, atoms.residue_name, strict=True)
    stubs = np.array([label in built for label in listed])
    kept = np.flatnonzero((~touched & ~stubs) | placed | riding)

    added = _new_atoms(draft, old, changed & gained, owner[hydrogen & (owner >= 0)])
    residues = np.array([residue for residue, _, _ in added], np.int64)
    hosts = _hosts(draft, residues)
    first_rows, last_rows = np.full(len(new), len(atoms)), np.zeros(len(new), np.int64)
    np.minimum.at(first_rows, owner[slot >= 0], np.flatnonzero(slot >= 0))
    within = kept[(owner[kept] >= 0)]
    within = within[within < first_rows[owner[within]] + 4 * ATOM_SLOTS]  # some list hydrogens last
    np.maximum.at(last_rows, owner[within], within)
    rows = np.append(kept, np.where(residues < hosts, first_rows[hosts], last_rows[hosts]))
    sides = np.append(np.zeros(len(kept), np.int64), np.where(residues < hosts, -1, 1))
    offsets = np.append(np.zeros(len(kept), np.int64), residues - hosts)

    merged: dict[str, Any] = {name: column[rows].tolist() for name, column in columns.items()}
    for row, (residue, name, xyz) in enumerate(added, len(kept)):
        _, number, insertion, residue_name = labels[residue]
        own = {"name": name, "element": name[0], "xyz": xyz, "altloc": "", "charge": 0}
        if not known[residue]:
            own |= {"number": number, "insertion": insertion, "residue_name": residue_name}
            own |= {"hetero": False, "occupancy": 1.0}
        for column in own.keys() & merged.keys():
            merged[column][row] = own[column]
    merged["xyz"] = np.array(merged["xyz"])
    order = np.lexsort([sides, rows])
    table = replace(atoms, **merged).take(order)
    return Edit(atoms, table, rows[order], sides[order], offsets[order])


def _bridged(draft: Draft, xyz: Array) -> Array:
    """Whether each residue is a cysteine in a disulfide."""
    cysteines = np.flatnonzero([code == "C" for code in draft.protein.sequence])
    sulfurs = xyz[cysteines, SG]
    partners = (length(sulfurs[:, None] - sulfurs) < LONGEST_DISULFIDE).sum(1) - 1
    return np.isin(np.arange(len(xyz)), cysteines[partners > 0])


def _hosts(draft: Draft, residues: Array) -> Array:
    """The input's residue beside which each one is listed: itself, or the one that it hangs on."""
    known = np.flatnonzero(draft.origin >= 0)
    at = known.searchsorted(residues, "right")
    before, after = known[np.maximum(at - 1, 0)], known[np.minimum(at, len(known) - 1)]
    chains = draft.protein.chain_index
    return np.where(chains[before] == chains[residues], before, after)


def _carried(draft: Draft, old: Array, points: Array, owners: Array) -> Array:
    """Where atoms (n, 3) go that are bonded to the nearest heavy atom of these residues."""
    if not len(points):
        return points
    there = ~np.isnan(old[..., 0])
    residue, a, b = np.nonzero(np.triu(BONDS[type_indices(draft.protein.sequence), :-1, :-1]))
    pairs = np.column_stack([a, b]) + ATOM_SLOTS * residue[:, None]
    joined = np.flatnonzero(draft.joined)
    peptides = np.column_stack([(joined - 1) * ATOM_SLOTS + C, joined * ATOM_SLOTS + N])
    pairs = np.concatenate([pairs, peptides])
    parents = owners * ATOM_SLOTS + np.nanargmin(length(old[owners] - points[:, None]), 1)
    own = np.column_stack([parents, there.size + np.arange(len(points))])
    known = np.arange(there.size + len(points)) < there.size
    tree = riders(np.concatenate([pairs[there.ravel()[pairs].all(1)], own]), known)
    before, after = (
        np.concatenate([np.nan_to_num(xyz).reshape(-1, 3), points])[None]
        for xyz in (old, draft.protein.xyz)
    )
    return tree.build(after, *tree.measure(before))[0, there.size :]


def _new_atoms(
    draft: Draft, old: Array, residues: Array, hydrogen_owners: Array
) -> list[tuple[int, str, Array]]:
    """The residue, name and place of each atom that these residues lack in the table."""
    new, sequence, added = draft.protein.xyz, draft.protein.sequence, []
    counts, chains = np.bincount(hydrogen_owners, minlength=len(new)), draft.protein.chain_index
    bridged = _bridged(draft, new)
    for index in np.flatnonzero(residues).tolist():
        names = ATOM_NAMES[sequence[index]]
        for slot in np.flatnonzero(np.isnan(old[index, :, 0]) & ~np.isnan(new[index, :, 0])):
            added.append((index, names[slot], new[index, slot]))
        peers = np.flatnonzero((chains == chains[index]) & ~np.isnan(old[:, CA, 0]))
        usual = float(np.median(counts[peers[np.argsort(np.abs(peers - index))[:12]]]))
        if usual and not np.isnan(new[index, : len(names)]).any():
            previous = new[index - 1, C] if draft.joined[index] else None
            found = residue_hydrogens(sequence[index], new[index], previous, polar_only=usual < 3.5)
            if bridged[index]:
                del found["HG"]
            added += [(index, name, xyz) for name, xyz in found.items()]
    return added
