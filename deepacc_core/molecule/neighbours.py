"""Finding nearby points with a cell list, in time proportional to their number."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats

_BATCH = 600  # points searched at once, so that their candidates stay in the cache
Pairs = tuple[NDArray[np.int64], NDArray[np.int64], Floats]


def close_pairs(first: Floats, second: Floats, distance: float) -> Pairs:
    """Return rows of `first` (n, 3), rows of `second` (m, 3) and their separations in Å.

    The pairs are those nearer than `distance`, sorted by the row of `first`. Points must be finite.
    Given one array twice, each point pairs with itself, and other pairs come both ways round.
    """
    own, other = _in_reach(first, second, distance), _in_reach(second, first, distance)
    found = _search(first.take(own, 0), second.take(other, 0), distance)
    rows, others, apart = map(np.concatenate, zip(*found, strict=True))
    return own[rows], other[others], apart


def _in_reach(points: Floats, others: Floats, distance: float) -> NDArray[np.int64]:
    """The rows of the points that lie within `distance` of the others' bounding box."""
    inside = np.ones(len(points), bool)
    for own, other in zip(points.T, others.T, strict=True):
        inside &= own >= other.min(initial=np.inf) - distance
        inside &= own <= other.max(initial=-np.inf) + distance
    return np.flatnonzero(inside)


def pairs_within(points: Floats, distance: float) -> Iterator[Pairs]:
    """As `close_pairs` among the points themselves, a batch at a time.

    Each pair comes once, with the lower row first.
    """
    for rows, others, apart in _search(points, points, distance, once=True):
        yield np.minimum(rows, others), np.maximum(rows, others), apart


def _search(first: Floats, second: Floats, distance: float, once: bool = False) -> Iterator[Pairs]:
    if not len(first) or not len(second):
        yield np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, first.dtype)
        return
    cells = [np.floor(points / distance).astype(np.int64) for points in (first, second)]
    low = np.minimum(cells[0].min(0), cells[1].min(0)) - 1
    size = np.maximum(cells[0].max(0), cells[1].max(0)) - low + 2
    strides = np.array([size[1] * size[2], size[2], 1])
    wanted, keys = ((cell - low) @ strides for cell in cells)
    order = np.argsort(keys, kind="stable")
    keys, axes = keys[order], np.ascontiguousarray(second[order].T)
    # Three cells along z are adjacent in the sorted keys, so nine ranges cover all 27.
    columns = np.array(list(product((-1, 0, 1), (-1, 0, 1), (0,))))[4 * once :] @ strides
    places = np.argsort(order) if once else order
    for start in range(0, len(first), _BATCH):
        batch = slice(start, start + _BATCH)
        middles = wanted[batch, None] + columns
        begins = np.searchsorted(keys, middles - 1)
        if once:  # only the points that follow it in the sorted order
            begins[:, 0] = places[batch] + 1
        counts = np.searchsorted(keys, middles + 2) - begins
        others, each = concatenated_ranges(begins.ravel(), counts.ravel()), counts.sum(1)
        squares = np.zeros(len(others), np.result_type(first, second))
        for own, axis in zip(first[batch].T, axes, strict=True):
            squares += np.square(own.repeat(each) - axis.take(others))
        near = np.flatnonzero(squares < distance**2)
        rows = np.repeat(
            start + np.arange(len(each)), np.diff(near.searchsorted(each.cumsum()), prepend=0)
        )
        yield rows, order.take(others.take(near)), np.sqrt(squares.take(near))


def concatenated_ranges(starts: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return `range(start, start + count)` for each entry, joined."""
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
