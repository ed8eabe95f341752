"""Finding nearby points with a cell list, in time proportional to their number."""

from __future__ import annotations

from itertools import product

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats, length

_BATCH = 20_000  # points searched at once, which bounds the memory


def close_pairs(
    first: Floats, second: Floats, distance: float
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """Return rows of `first` (n, 3), rows of `second` (m, 3) and their separations in Å.

    The pairs are those nearer than `distance`, sorted by the row of `first`. Points must be finite.
    Given one array twice, each point pairs with itself, and other pairs come both ways round.
    """
    if not len(first) or not len(second):
        return np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, first.dtype)
    cells = [np.floor(points / distance).astype(np.int64) for points in (first, second)]
    low = np.minimum(cells[0].min(0), cells[1].min(0)) - 1
    size = np.maximum(cells[0].max(0), cells[1].max(0)) - low + 2
    strides = np.array([size[1] * size[2], size[2], 1])
    wanted, keys = ((cell - low) @ strides for cell in cells)
    order = np.argsort(keys, kind="stable")
    keys, ordered = keys[order], second[order]
    # Three cells along z are adjacent in the sorted keys, so nine ranges cover all 27.
    columns = np.array(list(product((-1, 0, 1), (-1, 0, 1), (0,)))) @ strides
    found = []
    for start in range(0, len(first), _BATCH):
        middles = (wanted[start : start + _BATCH, None] + columns).ravel()
        begins = np.searchsorted(keys, middles - 1)
        counts = np.searchsorted(keys, middles + 2) - begins
        rows = np.repeat(start + np.arange(len(middles)) // len(columns), counts)
        others = concatenated_ranges(begins, counts)
        apart = length(first.take(rows, 0) - ordered.take(others, 0))
        near = apart < distance
        found.append((rows[near], order[others[near]], apart[near]))
    rows, others, apart = (np.concatenate(column) for column in zip(*found, strict=True))
    return rows, others, apart


def concatenated_ranges(starts: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return `range(start, start + count)` for each entry, joined."""
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
