"""Which amino acid the density at each backbone position looks like."""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy.sparse import csr_array

from ..amino_acids import ALPHABET, CA, CB
from ..molecule.density import Density
from ..molecule.geometry import Floats, residue_frames
from .reference import reference
from .subject import Subject

LATTICE = 0.7  # Å; the rotamers' atoms share probe points this far apart
HALF_AN_ATOM = 0.45  # of the backbone's density; an atom in less than this counts against its type
RESIDUES_AT_ONCE = 512


@cache
def _probes() -> tuple[Floats, csr_array]:
    """Points (n, 3) in a residue's frame, and how many atoms of each rotamer lie at each."""
    xyz = reference().rotamer_xyz[:, CB:]
    rotamer, slot = np.nonzero(~np.isnan(xyz[..., 0]))
    cells = (xyz[rotamer, slot] / LATTICE).round()
    _, point, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    points = np.zeros((len(counts), 3))
    np.add.at(points, point.ravel(), xyz[rotamer, slot])
    entries = np.ones(len(rotamer), np.float32), (rotamer, point.ravel())
    return points / counts[:, None], csr_array(entries, (len(xyz), len(counts)))


def side_chain_scores(subject: Subject, density: Density) -> Floats:
    """(L, 20): how well each amino acid's best rotamer lies in density, as a standard score.

    Each type is compared with itself at the protein's other positions, since a large side chain
    has more to gain and to lose. The model's own side chains play no part. 0 outside the map.
    """
    points, members = _probes()
    first_of_type = np.searchsorted(reference().rotamer_types, np.arange(len(ALPHABET)))
    frames, alpha = residue_frames(subject.xyz), subject.xyz[:, CA]
    levels = np.maximum(np.nanmean(density.interpolate(subject.xyz[:, :CB]), 1), 0.4)
    scores = np.zeros((len(subject), len(ALPHABET)))
    for start in range(0, len(subject), RESIDUES_AT_ONCE):
        part = slice(start, start + RESIDUES_AT_ONCE)
        values = density.interpolate(points @ frames[part] + alpha[part, None]) / levels[part, None]
        gains = members @ (np.clip(values, 0, 1) - HALF_AN_ATOM).T
        scores[part] = np.maximum.reduceat(gains, first_of_type).T
    covered = density.covers(alpha)
    if covered.sum() < 2:
        return np.zeros_like(scores)
    # Glycine has no atoms to place: it gains what a Cβ loses.
    scores[:, ALPHABET.index("G")] = -scores[:, ALPHABET.index("A")]
    spreads = np.maximum(scores[covered].std(0), 0.1)
    return (scores - scores[covered].mean(0)) / spreads * covered[:, None]
