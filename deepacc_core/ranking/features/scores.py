"""Summaries of the network's lDDT, and the shape that turns local errors into global ones."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...comparison.lddt import close_pairs
from ...molecule.geometry import Floats, length

NAMES = (
    "mean lDDT",
    "lDDT, lowest tenth",
    "lDDT, median",
    "lDDT, highest quarter",
    "lDDT of buried residues",
    "lDDT of remote contacts",
    "log length",
    "radius of gyration",
    "remote contacts",
)
WORSE_WHEN_HIGH = ("radius of gyration",)
UNDIRECTED = ("log length",)
CONTACT, REMOTE = 10.0, 12  # Å between Cβ atoms; residues


def features(beta: Floats, lddt: Floats) -> NDArray[np.float32]:
    """From one model's Cβ atoms (L, 3) and predicted lDDT (L), NaN where it has no residue."""
    present, pairs = ~np.isnan(lddt), close_pairs(beta, CONTACT)
    own, size = lddt[present], present.sum()
    neighbours = np.bincount(pairs.ravel(), minlength=len(lddt))[present] + 1e-3
    remote = lddt[pairs[:, pairs[1] - pairs[0] >= REMOTE]].min(0)
    spread = np.sqrt(np.mean(length(beta[present] - beta[present].mean(0)) ** 2))
    values = [
        own.mean(),
        *np.quantile(own, [0.1, 0.5, 0.75]),
        np.average(own, weights=neighbours**2),
        (remote.sum() + own.mean()) / (len(remote) + 1),
        np.log(size),
        np.log((spread + 1) / size**0.38),
        len(remote) / size,
    ]
    return np.array(values, np.float32)
