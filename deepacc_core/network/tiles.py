"""Computing a symmetric map piece by piece, so that memory stays bounded."""

from __future__ import annotations

from itertools import combinations_with_replacement
from math import ceil
from typing import NamedTuple

TILE = 80


class Span(NamedTuple):
    """Residues along one side of a tile."""

    kept: slice
    read: slice  # `kept`, and as far around it as the convolutions reach
    trim: slice  # where `kept` lies within `read`


def spans(size: int, reach: int, tile: int = TILE) -> list[Span]:
    """Equal stretches of at most `tile` residues that cover a chain."""
    step = ceil(size / ceil(size / tile))
    found = []
    for start in range(0, size, step):
        stop, first = min(start + step, size), max(start - reach, 0)
        read = slice(first, min(stop + reach, size))
        found.append(Span(slice(start, stop), read, slice(start - first, stop - first)))
    return found


def upper_tiles(size: int, reach: int, tile: int = TILE) -> list[tuple[Span, Span]]:
    """Rows and columns of tiles that cover the diagonal and everything above it."""
    return list(combinations_with_replacement(spans(size, reach, tile), 2))
