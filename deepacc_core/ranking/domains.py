"""Cut a long chain where the pool's models have the fewest contacts across."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

LONGEST = 600
SHORTEST = 80
CONTACT = 10.0  # Å between Cβ atoms
MODELS_CONSULTED = 32


def split_into_domains(chain: slice, beta: NDArray[np.float32]) -> list[slice]:
    """Consecutive stretches of at most LONGEST residues. `beta` is (models, target, 3)."""
    if chain.stop - chain.start <= LONGEST:
        return [chain]
    contacts = []
    for points in beta[:MODELS_CONSULTED, chain]:
        present = np.flatnonzero(~np.isnan(points[:, 0]))
        pairs = cKDTree(points[present]).query_pairs(CONTACT, output_type="ndarray")
        contacts.append(chain.start + present[pairs])
    return _split(chain.start, chain.stop, np.concatenate(contacts))


def _split(start: int, stop: int, contacts: NDArray[np.int64]) -> list[slice]:
    size = stop - start
    if size <= LONGEST:
        return [slice(start, stop)]
    inside = contacts[(contacts[:, 0] >= start) & (contacts[:, 1] < stop)] - start
    opened, closed = (np.bincount(ends, minlength=size).cumsum() for ends in inside.T)
    cuts = np.arange(SHORTEST, size - SHORTEST + 1)
    # Per unit of the smaller side's surface, or the cuts would nibble at the termini.
    cost = ((opened - closed)[cuts - 1] + 1) / np.minimum(cuts, size - cuts) ** (2 / 3)
    cut = start + int(cuts[cost.argmin()])
    return _split(start, cut, contacts) + _split(cut, stop, contacts)
