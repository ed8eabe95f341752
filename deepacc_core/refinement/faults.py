"""Geometry that a refined model must not have gained."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..amino_acids import CA, CB, C, N, type_indices
from ..mechanics.chemistry import BONDS, SG
from ..mechanics.kernels import Array
from ..molecule.geometry import dihedral, length
from .site import Site
from .surroundings import CLASH, LONGEST_DISULFIDE, Mask, nearest_distances

PEPTIDE_BOND, PEPTIDE_TOLERANCE = 1.33, 0.12  # Å
BOND_RANGE = (1.1, 2.0)
MOST_TWIST = np.radians(45)
SMALLEST_CHIRAL_VOLUME = 1.0  # Å³; 2.5 in a sound residue


class Faults(NamedTuple):
    broken: Mask  # (L, kinds)
    clashing_pairs: Array  # (n, 2) residues
    intrusions: int  # atoms that have walked into an obstacle

    @property
    def clashes(self) -> int:
        return len(self.clashing_pairs)

    @property
    def clashing(self) -> Mask:
        return np.isin(np.arange(len(self.broken)), self.clashing_pairs)

    def worse_than(self, other: Faults) -> bool:
        return bool((self.broken & ~other.broken).any()) or self.intrusions > other.intrusions


def find_faults(site: Site, xyz: Array) -> Faults:
    """What is wrong with a conformation of the site's chain. Absent atoms have no faults."""
    return Faults(
        np.column_stack([*_bad_peptides(site, xyz), _bad_bonds(site, xyz), _inverted(site, xyz)]),
        _clashes(site, xyz),
        int((nearest_distances(xyz, site.obstacles, CLASH) < CLASH).sum()),
    )


def _bad_peptides(site: Site, xyz: Array) -> list[Mask]:
    """Stretched bonds; then those that are twisted, or cis before anything but proline."""
    this, following = xyz[:-1], xyz[1:]
    stretched = np.abs(length(following[:, N] - this[:, C]) - PEPTIDE_BOND) > PEPTIDE_TOLERANCE
    cosine = np.cos(dihedral(this[:, CA], this[:, C], following[:, N], following[:, CA]))
    cosine = np.where([code == "P" for code in site.sequence[1:]], -np.abs(cosine), cosine)
    twisted = cosine > -np.cos(MOST_TWIST)
    return [np.append(bad & site.bonded[1:-1], False) for bad in (stretched, twisted)]


def _bad_bonds(site: Site, xyz: Array) -> Mask:
    slots = xyz.shape[1]
    residue, first, second = np.nonzero(BONDS[type_indices(site.sequence), :slots, :slots])
    lengths = length(xyz[residue, first] - xyz[residue, second])
    bad = np.zeros(len(xyz), bool)
    bad[residue[(lengths < BOND_RANGE[0]) | (lengths > BOND_RANGE[1])]] = True
    sulfurs = xyz[site.topology.disulfides, SG]
    bad[site.topology.disulfides[length(sulfurs[:, 0] - sulfurs[:, 1]) > LONGEST_DISULFIDE]] = True
    return bad


def _inverted(site: Site, xyz: Array) -> Mask:
    """D-amino acids, and the allo forms of isoleucine and threonine."""

    def flat_or_inverted(centre: int, *arms: int) -> Mask:
        first, second, third = (xyz[:, arm] - xyz[:, centre] for arm in arms)
        return (np.cross(first, second) * third).sum(1) < SMALLEST_CHIRAL_VOLUME

    branched = np.array([code in "IT" for code in site.sequence])
    return flat_or_inverted(CA, N, C, CB) | (branched & flat_or_inverted(CB, CA, CB + 1, CB + 2))


def _clashes(site: Site, xyz: Array) -> Array:
    residue, slot = np.nonzero(~np.isnan(xyz[..., 0]))
    pairs = cKDTree(xyz[residue, slot]).query_pairs(CLASH, output_type="ndarray")
    bridging = np.isin(residue, site.topology.disulfides) & (slot == SG)
    apart = np.abs(np.diff(residue[pairs])[:, 0]) > 1
    return residue[pairs[apart & ~bridging[pairs].all(1)]]
