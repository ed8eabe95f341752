"""Computing a symmetric map piece by piece, so that memory stays bounded."""

from __future__ import annotations

from math import ceil
from typing import NamedTuple

TILE = 160


class Span(NamedTuple):
    """Residues along one side of a tile."""

    kept: slice
    read: slice  # `kept`, and as far around it as the convolutions reach
    trim: slice  # where `kept` lies within `read`


def upper_tiles(size: int, reach: int, tile: int = TILE) -> list[tuple[Span, Span]]:
    """Rows and columns of tiles that cover the diagonal and everything above it."""
    step = ceil(size / ceil(size / tile))
    spans = []
    for start in range(0, size, step):
        stop, first = min(start + step, size), max(start - reach, 0)
        spans.append(
            Span(slice(start, stop), slice(first, stop + reach), slice(start - first, stop - first))
        )
    return [(rows, columns) for index, rows in enumerate(spans) for columns in spans[index:]]
