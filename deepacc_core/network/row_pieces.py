"""Running an encoder stage by stage on a few residues at a time, so that memory stays small."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..features.columns import Arrays
from ..features.graph import BLOCK

ROWS = 12 * BLOCK  # their edges stay in the processor's cache


def row_pieces(arrays: Arrays) -> Iterator[Arrays]:
    """Consecutive residues' parts of `structure_arrays`. Neighbours keep their numbers."""
    owners = arrays.get("atom_residue", np.zeros(0, np.int64))
    for start in range(0, len(arrays["types"]), ROWS):
        parts = {
            "atom": slice(*owners.searchsorted([start, start + ROWS])),
            "region": slice(start // BLOCK, (start + ROWS) // BLOCK),
        }
        yield {
            name: array[parts.get(name.partition("_")[0], slice(start, start + ROWS))]
            for name, array in arrays.items()
        } | {"atom_residue": owners[parts["atom"]] - start}


def encoded(stages: Sequence[Callable[[Arrays], Arrays]], arrays: Arrays) -> NDArray[np.float32]:
    """What `Encoder.forward` gives, from a function for each stage of `Encoder.advance`."""
    pieces, said = list(row_pieces(arrays)), Arrays()
    for advance in stages:
        for piece in pieces:
            piece |= advance(piece | said)
        said = {
            name: np.concatenate([*(piece[name] for piece in pieces), 0 * first[:1]])
            for name, first in pieces[0].items()
            if name.startswith("said_")
        }
    return np.concatenate([piece["encoded"] for piece in pieces])
