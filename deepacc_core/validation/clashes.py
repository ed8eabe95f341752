"""Heavy atoms that overlap: within the protein, and with ligands and symmetry mates."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..amino_acids import ATOM_NAMES, CB, RESIDUE_NAMES, SLOT_ELEMENTS, C, N
from ..molecule.environment import LIGAND, METAL, NUCLEIC_ACID
from ..molecule.geometry import Floats, length
from .reference import Indices, reference
from .subject import Subject
from .torsions import rotamer_percentiles
from .types import AtomPair, Reason, tapered

# Radii in Å, of atoms together with their hydrogens.
TETRAHEDRAL_CARBON, FLAT_CARBON, OTHER_ATOM = 1.85, 1.7, 1.6
RADII = {"C": FLAT_CARBON, "N": 1.6, "O": 1.45, "F": 1.4, "S": 1.7, "SE": 1.7}
HYDROGEN_BOND = 2.7  # Å between polar atoms in contact
METAL_CONTACT = 2.3  # Å to a carbon; metals are bonded to the others
FOUR_BONDS_APART = 0.25  # Å that such atoms may come closer
LEAST_OVERLAP = 0.45  # Å
HARMLESS_OVERLAP, SERIOUS_OVERLAP = 0.3, 0.4
MOST_PAIRS = 12  # that a reason carries
LINK_NEIGHBOURS = 3.8  # Å: two more bonds, to either side of a covalent link or one to each

KIND_NAMES = {LIGAND: "a ligand", METAL: "a metal", NUCLEIC_ACID: "a nucleic acid"}
_FLAT_ATOMS = {"D": "CG", "N": "CG", "E": "CD", "Q": "CD", "R": "CZ"}
_SLOT_RADII = np.vectorize(RADII.get, otypes=[float])(SLOT_ELEMENTS, 0)
for _radii, (_code, _names) in zip(_SLOT_RADII, ATOM_NAMES.items(), strict=True):
    for _slot, _name in enumerate(_names):
        _flat = _name in ("C", _FLAT_ATOMS.get(_code)) or (_code in "FHWY" and _slot > CB)
        if _name[0] == "C" and not _flat:
            _radii[_slot] = TETRAHEDRAL_CARBON


class Overlaps(NamedTuple):
    """Pairs (n) of rows of `Subject.atoms`, the first the protein's own; lengths in Å."""

    first: Indices
    second: Indices
    distance: Floats
    overlap: Floats

    def take(self, rows: np.ndarray) -> Overlaps:
        """The pairs that an index array or a mask picks."""
        return Overlaps(
            self.first[rows], self.second[rows], self.distance[rows], self.overlap[rows]
        )


def find_overlaps(subject: Subject, least: float = LEAST_OVERLAP) -> Overlaps:
    """The pairs of different residues that overlap by `least` Å, and are over three bonds apart."""
    atoms = subject.atoms
    first, second = atoms.tree.query_pairs(2 * TETRAHEDRAL_CARBON - least, output_type="ndarray").T
    own = atoms.own
    apart = own[first] & ~(own[second] & (atoms.residue[first] == atoms.residue[second]))
    # Different conformers never meet, and labels need not agree across a crystal contact.
    ours, theirs = atoms.altloc[first], atoms.altloc[second]
    apart &= (ours == "") | (theirs == "") | (ours == theirs) & ~atoms.mate[second]
    first, second = first[apart], second[apart]
    bonds = _bonds_apart(subject, first, second)
    first, second, bonds = first[bonds > 3], second[bonds > 3], bonds[bonds > 3]
    distance = length(atoms.xyz[first] - atoms.xyz[second])
    overlap = (
        _contact_distances(subject, first, second) - distance - FOUR_BONDS_APART * (bonds == 4)
    )
    close = Overlaps(first, second, distance, overlap).take(overlap >= least)
    kept = ~_at_covalent_link(subject, close) & ~_with_own_chain(subject, close)
    return close.take(kept)


def check_clashes(subject: Subject) -> Iterator[Reason]:
    """One reason for each residue that is the likelier culprit of some overlap."""
    atoms, blamed = subject.atoms, blamed_overlaps(subject)
    culprit, partner = blamed.first, blamed.second
    if not len(culprit):
        return
    order = np.argsort(atoms.residue[culprit], kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(atoms.residue[culprit[order]])) + 1):
        index = int(atoms.residue[culprit[rows[0]]])
        partners, pairs = describe_contacts(subject, blamed.take(rows))
        text = f"{subject.name(index)} clashes with {partners}"
        excess = np.linalg.norm(blamed.overlap[rows] - HARMLESS_OVERLAP) / SERIOUS_OVERLAP
        severity = tapered(float(excess))
        if (atoms.mate[partner[rows]] & (atoms.residue[partner[rows]] == index)).all():
            text += ", its own copy across an axis, as a half-occupied side chain does"
            severity = min(severity, 0.6)
        yield Reason("clash", (index,), text, severity, pairs)


def describe_contacts(subject: Subject, contacts: Overlaps) -> tuple[str, tuple[AtomPair, ...]]:
    """Words for what one residue's atoms (`first`) touch, and the worst pairs."""
    rows = np.argsort(-contacts.overlap, kind="stable")[:MOST_PAIRS]
    pairs = tuple(
        _pair(subject, contacts.first[row], contacts.second[row], contacts.overlap[row])
        for row in rows
    )
    others = list(dict.fromkeys(_owner(subject, atom) for atom in contacts.second[rows]))
    named = ", ".join(others[:3]) + (" and others" if len(others) > 3 else "")
    count = f"{len(contacts.first)} contacts; the worst, " if len(rows) > 1 else ""
    closest = f"{' to '.join(pairs[0].atoms)} {contacts.distance[rows[0]]:.1f} Å"
    return f"{named} ({count}{closest})", pairs


def _bonds_apart(subject: Subject, first: Indices, second: Indices) -> Indices:
    """The bonds between atoms of neighbouring residues; 99 for any other pair."""
    atoms, table = subject.atoms, reference().bonds_apart
    before, after = atoms.residue[first], atoms.residue[second]
    joined = atoms.own[second] & (after == before + 1) & subject.bonded[before]
    bonds = np.full(len(first), 99)
    to_carbon = table[subject.types[before[joined]], atoms.slot[first[joined]], C]
    from_nitrogen = table[subject.types[after[joined]], atoms.slot[second[joined]], N]
    bonds[joined] = to_carbon + 1 + from_nitrogen
    return bonds


def _contact_distances(subject: Subject, first: Indices, second: Indices) -> Floats:
    atoms = subject.atoms
    radii, inside = np.full(len(atoms.xyz), OTHER_ATOM), atoms.residue >= 0
    for element, radius in RADII.items():
        radii[atoms.element == element] = radius
    radii[inside] = _SLOT_RADII[subject.types[atoms.residue[inside]], atoms.slot[inside]]
    polar = np.isin(atoms.element, ("N", "O"))
    contact = np.where(polar[first] & polar[second], HYDROGEN_BOND, radii[first] + radii[second])
    to_metal = np.where(atoms.element[first] == "C", METAL_CONTACT, 0)
    return np.where(atoms.metal[second], to_metal, contact)


def _at_covalent_link(subject: Subject, close: Overlaps) -> np.ndarray:
    """Which pairs are a disulfide, a bond to a ligand or a cross-link, or lie next to one."""
    atoms, (first, second, distance, _) = subject.atoms, close
    sulfur = np.isin(atoms.element, ("S", "SE", "P", "AS"))
    in_range = (distance > 1.15) & (distance < np.where(sulfur[first] | sulfur[second], 2.3, 1.75))
    inside, standard = atoms.residue >= 0, set(RESIDUE_NAMES.values())
    modified = np.array([residue.name not in standard for residue in subject.residues])
    slot, residue = atoms.slot, atoms.residue

    def is_atom(code: str, name: str) -> np.ndarray:
        return inside & subject.is_one_of(code)[residue] & (slot == ATOM_NAMES[code].index(name))

    cysteine = is_atom("C", "SG")
    free_carbon = inside & (slot == C) & ~subject.bonded[residue]
    free_nitrogen = inside & (slot == N) & ~np.roll(subject.bonded, 1)[residue]
    amine = free_nitrogen | is_atom("K", "NZ")
    acyl = free_carbon | is_atom("D", "CG") | is_atom("N", "CG") | is_atom("E", "CD")
    reactive = (
        free_carbon | free_nitrogen | modified[residue] | (slot > CB) & (atoms.element != "C")
    )
    links = cysteine[first] & cysteine[second] & (distance > 1.7)
    links |= in_range & (amine[first] & acyl[second] | acyl[first] & amine[second])
    links |= in_range & reactive[first] & ~inside[second]

    excused = np.zeros(len(first), bool)
    ours, theirs = atoms.xyz[first], atoms.xyz[second]
    for link in np.flatnonzero(links):
        same = np.flatnonzero(np.abs(residue[first] - residue[first[link]]) <= 1)
        steps = length(ours[same] - ours[link]) + length(theirs[same] - theirs[link])
        excused[same[steps < LINK_NEIGHBOURS]] = True
    return excused


def _with_own_chain(subject: Subject, close: Overlaps) -> np.ndarray:
    """Which pairs join a residue to its own modification, or to an incomplete neighbour."""
    atoms, labels = subject.atoms, subject.protein.environment.residues
    joined = np.zeros(len(close.first), bool)
    foreign = (atoms.residue[close.second] < 0) & ~atoms.mate[close.second] & bool(labels)
    for row in np.flatnonzero(foreign):
        index = atoms.residue[close.first[row]]
        ours, theirs = subject.residues[index], labels[atoms.slot[close.second[row]]]
        steps = {0, int(not subject.bonded[index]), -int(not subject.bonded[index - 1])}
        joined[row] = ours.chain == theirs.chain and theirs.number - ours.number in steps
    return joined


def blamed_overlaps(subject: Subject) -> Overlaps:
    """Each clashing pair once, with the atom that is likelier to be wrong first.

    That is a side chain before a backbone; then the one with more overlap, or the rarer rotamer.
    """
    overlaps = find_overlaps(subject)
    atoms, first, second = subject.atoms, overlaps.first, overlaps.second
    own, in_side_chain = atoms.own, atoms.slot > CB
    groups = 2 * atoms.residue + in_side_chain
    load = np.zeros(2 * len(subject))
    np.add.at(load, groups[first], overlaps.overlap)
    np.add.at(load, groups[second[own[second]]], overlaps.overlap[own[second]])
    rarity = -np.log10(np.nan_to_num(rotamer_percentiles(subject), nan=1))
    load[1::2] += 0.5 + 0.15 * rarity
    rank = load.argsort(kind="stable").argsort()
    theirs = (atoms.residue[second] >= 0) & (rank[groups[second] % len(rank)] > rank[groups[first]])
    swapped = Overlaps(
        np.where(theirs, second, first), np.where(theirs, first, second), *overlaps[2:]
    )
    # A contact with a mate is found from both sides, so the innocent side's can go.
    return swapped.take(~(theirs & atoms.mate[second]))


def _atom_name(subject: Subject, atom: int) -> str:
    atoms, names = subject.atoms, subject.protein.environment.names
    if atoms.residue[atom] >= 0:
        return subject.atom_name(atoms.residue[atom], atoms.slot[atom])
    return names[atoms.slot[atom]] if names else str(atoms.element[atom]).capitalize()


def _owner(subject: Subject, atom: int) -> str:
    atoms, environment = subject.atoms, subject.protein.environment
    if atoms.residue[atom] >= 0:
        name = subject.name(atoms.residue[atom])
    elif environment.residues:
        residue = environment.residues[atoms.slot[atom]]
        name = f"{residue.name} {residue.label}"
    else:
        name = KIND_NAMES[environment.kinds[atoms.slot[atom]]]
    return f"{name} of a symmetry mate" if atoms.mate[atom] else name


def _pair(subject: Subject, first: int, second: int, overlap: float) -> AtomPair:
    atoms = subject.atoms
    return AtomPair(
        (int(atoms.residue[first]), int(atoms.residue[second]) if atoms.own[second] else -1),
        (_atom_name(subject, first), _atom_name(subject, second)),
        (tuple(atoms.xyz[first].tolist()), tuple(atoms.xyz[second].tolist())),
        -float(overlap),
    )
