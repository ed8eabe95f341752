"""Bond lengths, bond angles and chirality."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..amino_acids import ATOM_SLOTS, CA, CB, SLOT_ELEMENTS, C, N
from ..molecule.geometry import Floats, angle, length
from .reference import Indices, reference
from .subject import Subject
from .types import Reason, tapered

OUTLIER = 5.0  # standard deviations, as in the wwPDB's reports
SERIOUS_BOND, SERIOUS_ANGLE = 12.0, 10.0
FLATTEST = 1.0  # Å³ of chiral volume; a sound centre has about 2.5
_SELENIUM = ("MSE", "SEC")


def with_next_atoms(subject: Subject) -> Floats:
    """(L, 16, 3): each residue's atoms, then the next one's N and CA; NaN at a chain's end."""
    following = np.roll(subject.xyz[:, [N, CA]], -1, 0)
    following[~subject.bonded | subject.spliced] = np.nan
    return np.concatenate([subject.xyz, following], 1)


def term_atoms(xyz: Floats, slots: Indices) -> Floats:
    """The atoms (2 or 3, L, terms, 3) of the bonds or angles that `slots` (L, terms, n) name."""
    return xyz[np.arange(len(xyz))[:, None], np.moveaxis(slots, -1, 0)]


def check_bonds_and_angles(subject: Subject) -> Iterator[Reason]:
    """For each residue, its worst bond and its worst angle, if they are outliers."""
    tables, xyz = reference(), _judged_atoms(subject)
    slots, ideals = tables.bond_slots[subject.types], tables.bond_lengths[subject.types]
    first, second = term_atoms(xyz, slots)
    lengths = length(first - second)
    for index, term, sigmas, more in _worst_terms(lengths, ideals):
        atoms = _atoms(index, slots[index, term])
        found, ideal = lengths[index, term], ideals[index, term, 0]
        text = f"the bond {_path(subject, atoms)} is {found:.2f} Å, not {ideal:.2f}{more}"
        pairs = (subject.pair(atoms[0], atoms[1], found - ideal),)
        yield Reason("bond", _residues(atoms), text, tapered(sigmas / SERIOUS_BOND), pairs)

    slots, ideals = tables.angle_slots[subject.types], tables.angle_sizes[subject.types]
    angles = np.degrees(angle(*term_atoms(xyz, slots)))
    for index, term, sigmas, more in _worst_terms(angles, ideals):
        atoms = _atoms(index, slots[index, term])
        path = _path(subject, atoms)
        text = f"the angle {path} is {angles[index, term]:.0f}°, not {ideals[index, term, 0]:.0f}°"
        yield Reason("angle", _residues(atoms), text + more, tapered(sigmas / SERIOUS_ANGLE))


def angle_deviations(subject: Subject) -> Floats:
    """(L, terms): each bond angle's signed error in standard deviations; 0 where there is none."""
    slots, ideals = reference().angle_slots[subject.types], reference().angle_sizes[subject.types]
    angles = np.degrees(angle(*term_atoms(_judged_atoms(subject), slots)))
    return np.nan_to_num((angles - ideals[..., 0]) / ideals[..., 1])


def check_chirality(subject: Subject) -> Iterator[Reason]:
    """Inverted or flattened centres: Cα, and Cβ of isoleucine and threonine."""
    centres = (
        ("Cα", (CA, N, C, CB), ~subject.exotic, "a D-amino acid"),
        ("Cβ", (CB, CA, CB + 1, CB + 2), subject.is_one_of("IT"), "the allo isomer"),
    )
    for centre, (middle, *around), judged, isomer in centres:
        volumes = np.linalg.det(np.nan_to_num(subject.xyz[:, around] - subject.xyz[:, [middle]]))
        judged = judged & ~np.isnan(subject.xyz[:, [middle, *around]]).any((1, 2))
        for index in np.flatnonzero(judged & (volumes < FLATTEST)).tolist():
            inverted = volumes[index] < -FLATTEST
            fault = f"has the wrong hand, which makes it {isomer}" if inverted else "is nearly flat"
            text = f"{centre} of {subject.name(index)} {fault}"
            yield Reason("chirality", (index,), text, 2.0 if inverted else 1.2)


def _judged_atoms(subject: Subject) -> Floats:
    xyz = with_next_atoms(subject)
    xyz[subject.exotic] = np.nan
    selenium = np.array([residue.name in _SELENIUM for residue in subject.residues])
    xyz[:, :ATOM_SLOTS][selenium[:, None] & (SLOT_ELEMENTS[subject.types] == "S")] = np.nan
    return xyz


def _worst_terms(values: Floats, ideals: Floats) -> Iterator[tuple[int, int, float, str]]:
    """For each residue with an outlier: the worst, its standard deviations, words for the rest."""
    sigmas = np.nan_to_num(np.abs(values - ideals[..., 0]) / ideals[..., 1])
    counts = (sigmas > OUTLIER).sum(1)
    for index in np.flatnonzero(counts).tolist():
        more = f" (the worst of {counts[index]})" if counts[index] > 1 else ""
        yield index, int(sigmas[index].argmax()), float(sigmas[index].max()), more


def _atoms(index: int, slots: Indices) -> list[tuple[int, int]]:
    return [(index + slot // ATOM_SLOTS, slot % ATOM_SLOTS) for slot in slots.tolist()]


def _residues(atoms: list[tuple[int, int]]) -> tuple[int, ...]:
    return tuple(sorted({index for index, _ in atoms}))


def _path(subject: Subject, atoms: list[tuple[int, int]]) -> str:
    first, last = atoms[0][0], atoms[-1][0]
    names = "-".join(subject.atom_name(*atom) for atom in atoms)
    if first == last:
        return f"{names} of {subject.name(first)}"
    return f"{names} from {subject.name(first)} to {subject.name(last)}"
