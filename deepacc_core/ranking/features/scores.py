"""Summaries of the network's lDDT, and the shape that turns local errors into global ones."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...comparison.lddt import lddt_pairs
from ...molecule.geometry import Floats, length

NAMES = (
    "mean lDDT",
    "lDDT, lowest tenth",
    "log length",
    "radius of gyration",
    "remote contacts",
)
WORSE_WHEN_HIGH = ("radius of gyration",)
UNDIRECTED = ("log length",)
CONTACT, REMOTE = 10.0, 12  # Å between Cβ atoms; residues


def features(beta: Floats, lddt: Floats) -> NDArray[np.float32]:
    """From one model's Cβ atoms (L, 3) and predicted lDDT (L), NaN where it has no residue.

    There is no median, and no mean over the core: those reward pulling a wrong part further out.
    """
    present = ~np.isnan(lddt)
    own, size, pairs = lddt[present], present.sum(), lddt_pairs(beta[present], CONTACT)
    spread = np.sqrt(np.mean(length(beta[present] - beta[present].mean(0)) ** 2))
    values = [
        own.mean(),
        np.quantile(own, 0.1),
        np.log(size),
        np.log((spread + 1) / size**0.38),
        (pairs[1] - pairs[0] >= REMOTE).sum() / size,
    ]
    return np.array(values, np.float32)
