"""Side chains that have been forced into the wrong rotamer.

Refinement spreads such a clash over many contacts and angles, until none is an outlier. A small
network, trained on clashes planted in crystal structures, adds the strain up again and weighs it
against the room that other rotamers would have.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..amino_acids import ALPHABET, CA, CB, SLOT_ELEMENTS
from ..molecule.geometry import Floats, length, residue_frames
from .clashes import Overlaps, describe_contacts, find_overlaps
from .covalent import angle_deviations
from .detector import detector, severity
from .reference import Indices, reference
from .subject import Subject
from .torsions import rotamer_percentiles
from .types import Reason

LISTED_LOG_ODDS, SERIOUS_LOG_ODDS = -4.5, -2.8
GROSS_CLASH = 2.0  # a severity that explains the crowding of whatever the culprit runs into
JUDGED_TYPES = "DEFHIKLMNQRTVWY"
TOUCHING, SQUEEZED = -0.5, -0.1  # Å of overlap
OVERLAP_LEVELS = (-0.5, -0.15, 0.1, 0.25)
MOST_ROTAMERS, ANOTHER_PLACE = 14, 1.2  # of each type; Å that an atom moves in another rotamer
NEIGHBOURS, FURTHEST = 6, 4.3  # of a rotamer's atom; Å


def side_chain_contacts(subject: Subject) -> Overlaps:
    """Touching pairs whose first atom is beyond a Cβ; a pair of two such is listed both ways."""
    atoms, (first, second, distance, overlap) = subject.atoms, find_overlaps(subject, TOUCHING)
    both = Overlaps(
        np.r_[first, second], np.r_[second, first], np.tile(distance, 2), np.tile(overlap, 2)
    )
    kept = atoms.own[both.first] & (atoms.slot[both.first] > CB)
    kept &= atoms.residue[both.first] != atoms.residue[both.second]  # its own copy, across an axis
    return both.take(kept)


def squeezed_residues(subject: Subject, contacts: Overlaps) -> Indices:
    """The residues that the detector judges: whole side chains with at least one tight contact."""
    tight = np.unique(subject.atoms.residue[contacts.first[contacts.overlap > SQUEEZED]])
    whole = (np.isnan(subject.xyz[..., 0]) == (SLOT_ELEMENTS[subject.types] == "")).all(1)
    return tight[(whole & subject.is_one_of(JUDGED_TYPES))[tight]]


def crowding_features(subject: Subject, contacts: Overlaps, residues: Indices) -> Floats:
    """(residues, features)."""
    atoms, size = subject.atoms, len(subject)
    owner = atoms.residue[contacts.first]
    with_backbone = atoms.own[contacts.second] & (atoms.slot[contacts.second] <= CB)
    columns = []
    for level in OVERLAP_LEVELS:
        squares = np.maximum(contacts.overlap - level, 0) ** 2
        columns += [
            np.bincount(owner, squares * chosen, size) ** 0.5 / (0.5 - level)
            for chosen in (with_backbone, ~with_backbone)
        ]
    columns.append(np.bincount(owner, minlength=size) / 10)
    columns.append(np.log10(rotamer_percentiles(subject)) / 2)
    sigmas, centres = angle_deviations(subject), reference().angle_slots[subject.types, :, 1]
    for chosen in (centres == CA, centres == CB, centres > CB):
        columns.append(np.where(chosen, np.abs(sigmas), 0).max(1) / 3)
    columns.append((sigmas * (centres == CB)).sum(1) / 3)
    torsions = np.hstack([subject.torsions[:, :2], subject.chi[:, :2]])
    table = np.column_stack([*columns, np.cos(torsions), np.sin(torsions)])[residues]
    types = subject.types[residues, None] == [ALPHABET.index(code) for code in JUDGED_TYPES]
    features = np.hstack([table, types, _alternatives(subject, residues)])
    return np.clip(np.nan_to_num(features), -4, 4).astype(np.float32)


def _alternatives(subject: Subject, residues: Indices) -> Floats:
    """(residues, 6): crowding and contacts of the side chain, and of its two roomiest others."""
    tables, atoms, xyz = reference(), subject.atoms, subject.xyz[residues]
    types = subject.types[residues]
    first, end = (np.searchsorted(tables.rotamer_types, types, side) for side in ("left", "right"))
    rows = first[:, None] + np.arange(MOST_ROTAMERS)
    local = tables.rotamer_xyz[np.minimum(rows, end[:, None] - 1), CB + 1 :]
    local[rows >= end[:, None]] = np.nan
    own = xyz[:, None, CB + 1 :]
    points = np.hstack([own, local @ residue_frames(xyz)[:, None] + xyz[:, None, None, CA]])

    present = ~np.isnan(points[..., 0])
    distances, near = atoms.tree.query(points[present], NEIGHBOURS, distance_upper_bound=FURTHEST)
    near = np.minimum(near, len(atoms.xyz) - 1)
    itself = atoms.own[near] & (atoms.residue[near] == residues[present.nonzero()[0], None])
    gaps = np.full(present.shape, np.inf)
    gaps[present] = np.where(itself, np.inf, distances).min(1)
    limits = np.where(SLOT_ELEMENTS[types, None, CB + 1 :] == "C", 3.4, 2.8)
    crowding = np.linalg.norm(np.maximum(limits - gaps, 0), axis=2)
    touching = (gaps < FURTHEST).sum(2) / np.maximum(present.sum(2), 1)

    elsewhere = (length(points - own) > ANOTHER_PLACE).any(2)
    cost = np.where(elsewhere, crowding + 0.03 * np.arange(MOST_ROTAMERS + 1), 4)
    best = np.hstack([np.zeros((len(cost), 1), np.int64), cost.argsort(1)[:, :2]])
    cost[:, 0] = crowding[:, 0]
    return np.hstack([np.take_along_axis(each, best, 1) for each in (cost, touching)])


def check_crowding(
    subject: Subject, clashes: Sequence[Reason], confirmed: np.ndarray | None = None
) -> Iterator[Reason]:
    """`clashes` are not told again. `confirmed` (L) marks residues that a map shows to be right."""
    clashing = {clash.residues[0]: clash.severity for clash in clashes}
    contacts = side_chain_contacts(subject)
    residues = squeezed_residues(subject, contacts)
    if confirmed is not None:
        residues = residues[~confirmed[residues]]
    if not len(residues):
        return
    log_odds = detector("crowding").log_odds(crowding_features(subject, contacts, residues))
    tight = contacts.take(contacts.overlap > SQUEEZED)
    for row in np.flatnonzero(log_odds > LISTED_LOG_ODDS):
        index = int(residues[row])
        own = subject.atoms.residue[tight.first] == index
        partners, pairs = describe_contacts(subject, tight.take(own))
        verdict = "is probably" if log_odds[row] > 0 else "may be"
        text = f"{subject.name(index)} {verdict} in the wrong rotamer"
        if index in clashing:
            pairs = ()
        elif clashing.get(pairs[0].residues[1], 0) > GROSS_CLASH:
            continue
        else:
            text += f", squeezed against {partners}"
        yield Reason("crowding", (index,), text, severity(log_odds[row], SERIOUS_LOG_ODDS), pairs)
