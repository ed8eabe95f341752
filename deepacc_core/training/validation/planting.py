"""Errors that model builders make, planted in sound structures and then regularised."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ...amino_acids import CA, CB, C, N, O
from ...molecule.geometry import Floats, length, residue_frames, unit
from ...molecule.protein import Protein
from ...validation.flips import flippable
from ...validation.reference import reference
from ...validation.subject import Subject
from .regularising import Tidying, regularise, with_xyz

CLASH = 2.2  # Å
RAMP = 3  # residues at each end of a shifted stretch, which take up the slack
SHORTEST_SHIFT, LONGEST_SHIFT = 8, 16  # residues, without the ramps


HELD, RELAXED = Tidying(0.3, 0.0), Tidying(0.8, 2.0)
FORCE_FIELD = Tidying(1.0, 2.0, contact=0.1, free_overlap=0.0)


class Planted(NamedTuple):
    """A protein, and the residues of each error that outlasted regularisation.

    `shifts` is each error's register shift, as `Reason.shift` gives it; empty for other errors.
    """

    protein: Protein
    places: list[range]
    shifts: tuple[int, ...] = ()


def plant_flips(
    subject: Subject, random: np.random.Generator, tidying: Tidying, spacing: float = 15.0
) -> Planted:
    """Turn peptides, `spacing` Å apart, about half a turn on the line between their Cα atoms."""
    xyz = subject.xyz.copy()
    inner = np.roll(subject.bonded, 1) & np.roll(subject.bonded, -1)
    chosen = _spread_out(subject, np.flatnonzero(flippable(subject) & inner), spacing, random)
    for index in chosen:
        start, atoms = xyz[index, CA], ([index, index, index + 1], [C, O, N])
        turn = unit(xyz[index + 1, CA] - start) * random.normal(np.pi, 0.25)
        xyz[atoms] = start + Rotation.from_rotvec(turn).apply(xyz[atoms] - start)
    places = [range(index, index + 2) for index in chosen]
    protein = _tidied(subject, xyz, places, tidying)
    moved = length(protein.xyz[:, O] - subject.xyz[:, O])
    return Planted(protein, [place for place in places if moved[place[0]] > 2])


def plant_clashes(
    subject: Subject, random: np.random.Generator, tidying: Tidying, spacing: float = 15.0
) -> Planted:
    """Give side chains a common rotamer that comes within 2.2 Å of another residue or a ligand."""
    xyz, atoms, places = subject.xyz.copy(), subject.atoms, []
    candidates = np.flatnonzero(subject.is_one_of("DEFHIKLMNQRTVWY"))
    for index in _spread_out(subject, candidates, spacing, random):
        rotamers = _rotamers_at(subject.types[index], xyz[index])
        others = atoms.tree.query_ball_point(xyz[index, CA], 10)
        others = [row for row in others if not (atoms.own[row] and atoms.residue[row] == index)]
        gaps = length(rotamers[:, CB + 1 :, None] - atoms.xyz[others])
        clashing = np.flatnonzero((gaps < CLASH).any((1, 2)))
        if len(clashing):
            xyz[index, CB + 1 :] = rotamers[random.choice(clashing), CB + 1 :]
            places.append(range(index, index + 1))
    protein = _tidied(subject, xyz, places, tidying, neighbours=True)
    # To the nearest atom of the true side chain, so that swapped names are no error.
    moved = [length(protein.xyz[p[0], CB:, None] - subject.xyz[p[0]]) for p in places]
    wrong = [(np.fmin.reduce(gaps, 1) > 1.2).any() for gaps in moved]
    return Planted(protein, [place for place, kept in zip(places, wrong, strict=True) if kept])


def plant_shifts(
    subject: Subject, random: np.random.Generator, tidying: Tidying, spacing: float = 30.0
) -> Planted:
    """Slide stretches one residue along their own backbone, and repack their side chains."""
    xyz, places, shifts = subject.xyz.copy(), [], []
    slack, taken = np.zeros(len(subject)), np.zeros(len(subject), bool)
    for start in _spread_out(subject, np.arange(RAMP + 1, len(subject)), spacing, random):
        place = range(start, start + random.integers(SHORTEST_SHIFT, LONGEST_SHIFT + 1))
        whole = np.arange(place.start - RAMP - 1, place.stop + RAMP + 1)
        if whole[-1] >= len(subject) or not subject.bonded[whole].all() or taken[whole].any():
            continue
        step = int(random.choice([-1, 1]))
        ends = [whole[0], place[0], place[-1], whole[-1]]
        along = whole + step * np.interp(whole, ends, [0, 1, 1, 0])
        alpha = np.stack([np.interp(along, whole, axis) for axis in subject.xyz[whole, CA].T], 1)
        nearest = subject.xyz[along.round().astype(int), :CB]
        xyz[whole] = np.nan
        xyz[whole, :CB] = nearest + (alpha - nearest[:, CA])[:, None]
        for index in whole.tolist():
            xyz[index, CB:] = _roomiest_rotamer(subject.types[index], xyz, index)[CB:]
        taken[whole], slack[whole], slack[place] = True, 3 * tidying.slack, tidying.slack
        places.append(place)
        shifts.append(step)
    protein = _tidied(subject, xyz, places, tidying, neighbours=True, slack=slack)
    return Planted(protein, places, tuple(shifts))


def _spread_out(
    subject: Subject, candidates: np.ndarray, spacing: float, random: np.random.Generator
) -> list[int]:
    """A random choice of residues whose Cα atoms are `spacing` Å apart."""
    left, chosen = random.permutation(candidates), []
    while len(left):
        chosen.append(int(left[0]))
        left = left[length(subject.xyz[left, CA] - subject.xyz[left[0], CA]) > spacing]
    return chosen


def _rotamers_at(kind: int, residue: Floats) -> Floats:
    local = reference().rotamer_xyz[reference().rotamer_types == kind % 20]
    return local @ residue_frames(residue) + residue[CA]


def _roomiest_rotamer(kind: int, xyz: Floats, index: int) -> Floats:
    rotamers, others = _rotamers_at(kind, xyz[index]), np.delete(xyz, index, 0).reshape(-1, 3)
    others = others[length(others - xyz[index, CA]) < 10]
    overlaps = np.fmax(3.4 - length(rotamers[:, CB:, None] - others), 0)
    return rotamers[((overlaps**2).sum((1, 2)) + 0.02 * np.arange(len(rotamers))).argmin()]


def _tidied(
    subject: Subject,
    xyz: Floats,
    places: list[range],
    tidying: Tidying,
    *,
    neighbours: bool = False,
    slack: Floats | None = None,
) -> Protein:
    """Regularise the places, a residue to either side and, if asked, the residues they touch."""
    if not places:
        return subject.protein
    planted, loose = (
        Subject(with_xyz(subject.protein, xyz), subject.mates),
        np.zeros(len(xyz), bool),
    )
    planted.bonded = subject.bonded  # a stretched bond is still a bond
    for place in places:
        loose[max(place.start - 1, 0) : place.stop + 1] = True
    if neighbours:
        atoms = planted.atoms
        centres = cKDTree(atoms.xyz[atoms.own & loose[atoms.residue]])
        touching = centres.query(atoms.xyz[atoms.own], distance_upper_bound=3.2)[0] < np.inf
        loose[atoms.residue[atoms.own][touching]] = True
    slack = np.maximum(tidying.slack * loose, 0 if slack is None else slack)
    return regularise(planted, slack, tidying)
