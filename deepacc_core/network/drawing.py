"""Drawing the maps of a chain or an interface, tile by tile, from what the encoder has read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ..comparison.lddt import distances
from ..features.columns import Arrays
from ..features.pairs import elastic_covariance, rectangle_arrays
from ..molecule.geometry import Floats
from ..prediction.estogram import BINS, LDDT_RADIUS
from ..prediction.maps import Drawn
from ..support.progress import Progress
from .reconciling import estogram_lddt, reconcile_chain, reconcile_interface
from .runtime import Runtime
from .tiles import TILE, Span, spans, upper_tiles

_CHAIN_ROUNDS = 8


class ChainSides:
    """What one chain's residues bring to their pairs: `sides` has it for each member that draws.

    `pair_arrays` are (L, L, ...) inputs that exist only within a chain.
    """

    def __init__(self, sides: Sequence[Arrays], beta: Floats, pair_arrays: Arrays) -> None:
        self.sides, self.beta, self.pair_arrays = sides, beta, pair_arrays

    def __len__(self) -> int:
        return len(self.beta)

    def covariance(self) -> NDArray[np.float32]:
        known = self.pair_arrays.get("covariance")
        covariance = elastic_covariance(self.beta) if known is None else known
        self.mobility = covariance.diagonal().copy()
        return covariance

    @cached_property
    def mobility(self) -> NDArray[np.float32]:
        return self.covariance().diagonal().copy()


def chain_maps(
    runtime: Runtime, chain: ChainSides, progress: Progress, tile: int = TILE
) -> tuple[NDArray[np.float16], NDArray[np.float32], NDArray[np.float32]]:
    """The estogram (15, L, L), the mask (L, L) and the lDDT (L) that Eq. 1 makes of them."""
    size = len(chain)
    estogram = np.empty((BINS, size, size), np.float16)
    mask, credit = np.empty((2, size, size), np.float32)
    maps: list[Floats] = [estogram, mask, credit]
    tiles = upper_tiles(size, sum(runtime.architecture.dilations), tile)
    pair_arrays = chain.pair_arrays | {"covariance": chain.covariance()}
    for rows, columns, pieces in _tiles(runtime, chain, chain, tiles, pair_arrays, progress):
        for whole, piece in zip(maps, pieces, strict=True):
            if rows == columns:  # symmetric but for rounding
                piece = np.where(np.tri(piece.shape[-1], dtype=bool), piece.swapaxes(-1, -2), piece)
            else:
                whole[..., columns, rows] = piece.swapaxes(-1, -2)
            whole[..., rows, columns] = piece
    return estogram, mask, estogram_lddt(credit, mask)


def draw_chain(runtime: Runtime, chain: ChainSides, wanted: Floats, progress: Progress) -> Drawn:
    """A chain's maps, tilted so that Eq. 1 gives the `wanted` lDDT (L) within the chain."""
    estogram, mask, lddt = chain_maps(runtime, chain, progress)
    reconcile_chain(estogram, mask, lddt, wanted, _CHAIN_ROUNDS)
    return estogram, mask.astype(np.float16)


def draw_interface(
    runtime: Runtime, first: ChainSides, second: ChainSides, wanted: float, progress: Progress
) -> Drawn:
    """The maps between two chains, tilted so that they give the `wanted` interface lDDT."""
    shape, reach = (len(first), len(second)), sum(runtime.architecture.dilations)
    estogram, mask = np.empty((BINS, *shape), np.float16), np.empty(shape, np.float32)
    tiles = list(product(spans(len(first), reach), spans(len(second), reach)))
    nothing = {
        name: np.broadcast_to(np.float32(0), shape + array.shape[2:])
        for name, array in (first.pair_arrays | {"covariance": mask}).items()
    }
    for rows, columns, pieces in _tiles(runtime, first, second, tiles, nothing, progress):
        estogram[:, rows, columns], mask[rows, columns], _ = pieces
    close = distances(first.sides[0]["points"], second.sides[0]["points"]) < LDDT_RADIUS
    reconcile_interface(estogram, np.maximum(mask, close), wanted)
    return estogram, mask.astype(np.float16)


def _tiles(
    runtime: Runtime,
    first: ChainSides,
    second: ChainSides,
    tiles: Sequence[tuple[Span, Span]],
    pair_arrays: Arrays,
    progress: Progress,
) -> Iterator[tuple[slice, slice, list[Floats]]]:
    """Each tile's rows and columns, with the members' mean estogram, mask and credit there."""
    for done, (rows, columns) in enumerate(tiles):
        progress(done / len(tiles), "Drawing the error map")
        shared = {name: array[rows.read, columns.read] for name, array in pair_arrays.items()}
        drawn = []
        for member, (own, other) in enumerate(zip(first.sides, second.sides, strict=True)):
            rectangle = shared | rectangle_arrays("row", own, rows.read, first.mobility)
            rectangle |= rectangle_arrays("column", other, columns.read, second.mobility)
            inputs = {name: np.array(array[None]) for name, array in rectangle.items()}
            drawn.append(runtime.run("rectangle", member, inputs))
        pieces = (
            [each[name][0, ..., rows.trim, columns.trim] for each in drawn]
            for name in ("estogram", "mask", "credit")
        )
        yield rows.kept, columns.kept, [np.mean(of, 0) if of[1:] else of[0] for of in pieces]
