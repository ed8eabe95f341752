"""Peptides that are probably turned over, with the carbonyl where the NH belongs.

A small network, trained on flips planted in crystal structures, reads the torsions about each
peptide and the atoms that its two sides face. With a map, the density at the oxygen counts too.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..amino_acids import CA, C, N, O
from ..molecule.density import Density
from ..molecule.geometry import Floats, unit
from .detector import detector, severity
from .reference import periodic_lookup, reference
from .subject import Subject
from .torsions import ramachandran_classes
from .types import Reason

LISTED_LOG_ODDS, SERIOUS_LOG_ODDS = -3.0, -2.0
DENSITY_WEIGHT = 10.0  # log odds for a whole atom's density at the other place, at 2 Å or better
NEIGHBOURS, FURTHEST = 12, 4.5  # of a probe; Å
RESIDUE_CLASSES = ("G", "P", "DN", "IVT", "S")


def flippable(subject: Subject) -> np.ndarray:
    """(L): whether the peptide after each residue is trans, whole, and not before proline."""
    whole = ~np.isnan(subject.xyz[:, O, 0]) & ~subject.exotic & ~np.roll(subject.exotic, -1)
    return whole & (np.cos(subject.torsions[:, 2]) < 0) & ~np.roll(subject.is_one_of("P"), -1)


def turned_over(points: Floats, start: Floats, end: Floats) -> Floats:
    """Points (..., 3) after half a turn about the line from one Cα to the next."""
    axis, arm = unit(end - start), points - start
    return start + 2 * axis * (arm * axis).sum(-1, keepdims=True) - arm


def flip_features(subject: Subject, peptides: np.ndarray) -> Floats:
    """(peptides, features), for the peptides that follow these residues."""
    padded = np.pad(subject.torsions[:, :2], ((1, 2), (0, 0)), constant_values=np.nan)
    window = padded[peptides[:, None] + np.arange(4)].reshape(-1, 8)
    inner = window[:, 2:6]
    columns = [np.cos(window), np.sin(window), np.cos(2 * inner), np.sin(2 * inner)]

    both = peptides[:, None] + np.arange(2)
    classes, phi, psi = ramachandran_classes(subject)[both], inner[:, ::2], inner[:, 1::2]
    for phi_turn, psi_turn in ((0, 0), (np.array([0, np.pi]), np.array([np.pi, 0]))):
        shares = periodic_lookup(reference().ramachandran, classes, phi + phi_turn, psi + psi_turn)
        columns.append(np.log10(shares + 1e-4) / 2 + 0.5)
    columns += [subject.is_one_of(codes)[both] for codes in RESIDUE_CLASSES]
    columns.append(_surroundings(subject, peptides))
    return np.nan_to_num(np.concatenate(columns, 1, dtype=np.float32))


def _surroundings(subject: Subject, peptides: np.ndarray) -> Floats:
    """How near a C, an N and an O come to the oxygen, the hydrogen, and the partner of each."""
    this, following, atoms = subject.xyz[peptides], subject.xyz[peptides + 1], subject.atoms
    carbonyl = unit(this[:, O] - this[:, C])
    amide = unit(unit(following[:, N] - this[:, C]) + unit(following[:, N] - following[:, CA]))
    probes = [this[:, O], this[:, O] + 2.2 * carbonyl]
    probes += [following[:, N] + amide, following[:, N] + 2.9 * amide]
    distances, near = atoms.tree.query(
        np.stack(probes, 1), NEIGHBOURS, distance_upper_bound=FURTHEST
    )
    near = np.minimum(near, len(atoms.xyz) - 1)
    offset = atoms.residue[near] - peptides[:, None, None]
    itself = atoms.own[near] & (offset >= 0) & (offset <= 1) & (atoms.slot[near] != O)
    itself |= atoms.own[near] & (offset == 0) & (atoms.slot[near] == O)
    closeness = np.where(itself, 0, np.maximum(FURTHEST - distances, 0) / 2)
    nitrogen, oxygen = (atoms.element == "N") | atoms.metal, atoms.element == "O"
    kinds = nitrogen, oxygen, ~nitrogen & ~oxygen
    return np.concatenate([(closeness * kind[near]).max(2) for kind in kinds], 1)


def check_flips(subject: Subject, density: Density | None = None) -> Iterator[Reason]:
    peptides = np.flatnonzero(flippable(subject))
    if not len(peptides):
        return
    from_geometry = detector("flips").log_odds(flip_features(subject, peptides))
    from_density: Floats = np.zeros(len(peptides))
    if density is not None:
        from_density = _density_log_odds(subject, peptides, density)
    log_odds = np.full(len(subject) + 1, -np.inf)
    log_odds[peptides] = from_geometry + from_density
    # One flip makes the torsions of its neighbours look odd too.
    peaks = (log_odds >= np.roll(log_odds, 1) - 2) & (log_odds >= np.roll(log_odds, -1) - 2)
    for row in np.flatnonzero((peaks & (log_odds > LISTED_LOG_ODDS))[peptides]):
        index = int(peptides[row])
        signs = ["its torsions and hydrogen bonds"] * bool(from_geometry[row] > LISTED_LOG_ODDS)
        signs += ["the density"] * bool(from_density[row] > 1)
        text = (
            f"the peptide from {subject.name(index)} to {subject.name(index + 1)} "
            f"{'is probably' if log_odds[index] > 0 else 'may be'} flipped, "
            f"judging by {', and by '.join(signs) or 'its torsions and the density'}"
        )
        yield Reason("flip", (index, index + 1), text, severity(log_odds[index], SERIOUS_LOG_ODDS))


def _density_log_odds(subject: Subject, peptides: np.ndarray, density: Density) -> Floats:
    """More density where the oxygen would go than where it is speaks for a flip."""
    assert density.resolution is not None
    oxygen, start, end = subject.xyz[peptides, O], *subject.xyz[[peptides, peptides + 1], CA]
    here, there = np.clip(
        density.interpolate(np.stack([oxygen, turned_over(oxygen, start, end)])), 0, 1
    )
    # Carbonyls fade from a map between 2 and 4 Å.
    return DENSITY_WEIGHT * np.clip((4 - density.resolution) / 2, 0, 1) * (there - here)
