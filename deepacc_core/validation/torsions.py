"""Ramachandran and rotamer outliers, and cis and twisted peptides."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..molecule.geometry import CHI_COUNTS, Floats
from .reference import CHI_LEVELS, Indices, periodic_lookup, reference
from .subject import Subject
from .types import Reason

GENERAL, GLYCINE, CIS_PROLINE, TRANS_PROLINE, PRE_PROLINE, BRANCHED = range(6)
# MolProbity's contours.
FAVOURED = 0.02
ALLOWED = np.array([0.0005, 0.001, 0.002, 0.001, 0.001, 0.001])
ROTAMER_OUTLIER = 0.003
TWISTED = 30.0  # degrees from planar
SERIOUS_TWIST = 50.0


def ramachandran_classes(subject: Subject) -> Indices:
    """Which of the six distributions judges each residue."""
    proline = subject.is_one_of("P")
    after_cis = np.cos(np.roll(subject.torsions[:, 2], 1)) > 0
    conditions = {
        GLYCINE: subject.is_one_of("G"),
        CIS_PROLINE: proline & after_cis,
        TRANS_PROLINE: proline,
        PRE_PROLINE: np.roll(proline, -1) & subject.bonded,
        BRANCHED: subject.is_one_of("IV"),
    }
    return np.select(list(conditions.values()), list(conditions), GENERAL)


def ramachandran_percentiles(subject: Subject) -> Floats:
    """(L), 0-1: the share of like residues with a rarer φ and ψ. NaN where it does not apply."""
    phi, psi, _ = subject.torsions.T
    found = periodic_lookup(reference().ramachandran, ramachandran_classes(subject), phi, psi)
    return np.where(subject.exotic, np.nan, found)


def chi_log_densities(tables: Floats, types: Indices, chi: Floats) -> Floats:
    """(L): ln p of each side chain's torsions; NaN if it has none or lacks an atom."""
    counts = CHI_COUNTS[types, None]
    chi = np.where(np.arange(4) < counts, chi, 0)
    which = 3 * types[:, None] + np.arange(3)
    terms = periodic_lookup(tables.reshape(-1, *tables.shape[2:]), which, chi[:, :3], chi[:, 1:])
    return np.where(counts[:, 0] > 0, terms.sum(1), np.nan)


def rotamer_percentiles(subject: Subject) -> Floats:
    """(L), 0-1: the share of like side chains with rarer torsions. NaN where it does not apply."""
    tables = reference()
    densities = chi_log_densities(tables.chi_log_density, subject.types, subject.chi)
    percentiles = np.full(len(subject), np.nan)
    for kind in np.unique(subject.types[~np.isnan(densities)]):
        chosen = subject.types == kind
        percentiles[chosen] = np.interp(densities[chosen], tables.chi_quantiles[kind], CHI_LEVELS)
    return percentiles


def check_ramachandran(subject: Subject) -> Iterator[Reason]:
    rarity = ramachandran_percentiles(subject) / ALLOWED[ramachandran_classes(subject)]
    for index in np.flatnonzero(rarity < 1).tolist():
        phi, psi = np.degrees(subject.torsions[index, :2])
        text = f"{subject.name(index)} is a Ramachandran outlier (φ {phi:.0f}°, ψ {psi:.0f}°)"
        # One that is just outside the contour is often real.
        yield Reason("ramachandran", (index,), text, 1.1 - 0.5 * float(rarity[index]))


def check_rotamers(subject: Subject) -> Iterator[Reason]:
    rarity = rotamer_percentiles(subject) / ROTAMER_OUTLIER
    for index in np.flatnonzero(rarity < 1).tolist():
        chi = np.degrees(subject.chi[index, : CHI_COUNTS[subject.types[index]]])
        torsions = ", ".join(f"{value:.0f}°" for value in chi)
        text = f"{subject.name(index)} is a rotamer outlier (χ {torsions})"
        yield Reason("rotamer", (index,), text, 0.6 - 0.2 * float(rarity[index]))


def check_peptides(subject: Subject) -> Iterator[Reason]:
    """Twisted peptides, and cis ones. Cis is ordinary before proline, and is not listed there."""
    omega = np.degrees(subject.torsions[:, 2])
    twist = 90 - np.abs(np.abs(omega) - 90)
    may_be_cis = np.roll(subject.is_one_of("P") | subject.exotic, -1)
    for index in np.flatnonzero((twist > TWISTED) | (np.abs(omega) < 90) & ~may_be_cis).tolist():
        peptide = f"the peptide from {subject.name(index)} to {subject.name(index + 1)}"
        if twist[index] > TWISTED:
            text = f"{peptide} is twisted (ω {omega[index]:.0f}°)"
            yield Reason("twisted", (index, index + 1), text, float(twist[index] / SERIOUS_TWIST))
        else:
            text = f"{peptide} is cis, which is rare except before proline"
            yield Reason("cis", (index, index + 1), text, 1.0)
