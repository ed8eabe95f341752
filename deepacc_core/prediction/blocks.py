"""A map over all residues, held as the blocks of chains and of pairs of chains that touch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .maps import Mapped
from .types import Prediction

if TYPE_CHECKING:
    from ..comparison import Comparison

ChainPair = tuple[int, int]
"""Two chains' places, in ascending order; the same one twice for a chain's own block."""


def mapped_blocks(prediction: Prediction) -> dict[ChainPair, Mapped]:
    """Every chain and interface of a prediction, by the block of the map that it fills."""
    blocks: dict[ChainPair, Mapped] = {(k, k): chain for k, chain in enumerate(prediction.chains)}
    return blocks | {interface.chains: interface for interface in prediction.interfaces}


@dataclass(frozen=True, eq=False)
class BlockMap:
    """A symmetric map. `starts` holds where each chain starts, and where the last one ends."""

    starts: NDArray[np.int64]
    blocks: Mapping[ChainPair, NDArray[np.floating]]

    @classmethod
    def of(
        cls,
        prediction: Prediction,
        read: Callable[[Mapped], NDArray[np.floating]] = Mapped.expected_error,
        diagonal: float = 0.0,
    ) -> BlockMap:
        """What `read` makes of each block. No network learns a residue's distance to itself, so
        that takes the value `diagonal`."""
        blocks = {
            pair: np.array(read(block), np.float32)
            for pair, block in mapped_blocks(prediction).items()
        }
        for chain in range(len(prediction.chains)):
            np.fill_diagonal(blocks[chain, chain], diagonal)
        return cls(chain_starts(map(len, prediction.chains)), blocks)

    @classmethod
    def of_truth(cls, comparison: Comparison) -> BlockMap:
        """The true signed errors in Å, within chains and between those that touch."""
        blocks = {
            (k, k): chain.error_map().astype(np.float16)
            for k, chain in enumerate(comparison.chains)
        }
        for interface in comparison.interfaces:
            if interface.chains not in blocks:  # two subunits may share one of the model's chains
                blocks[interface.chains] = interface.error_map().astype(np.float16)
        return cls(chain_starts(len(chain.model) for chain in comparison.chains), blocks)

    def locate(self, first: int, second: int) -> tuple[ChainPair, int, int]:
        """The block that would hold two residues, and their row and column in it."""
        ends = sorted((first, second))
        chains = np.searchsorted(self.starts, ends, "right") - 1
        row, column = (ends - self.starts[chains]).tolist()
        return (int(chains[0]), int(chains[1])), row, column

    def at(self, first: int, second: int) -> float | None:
        """The value for two residues; None where there is none."""
        pair, row, column = self.locate(first, second)
        value = float(self.blocks[pair][row, column]) if pair in self.blocks else np.nan
        return None if np.isnan(value) else value

    def sample(self, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> NDArray[np.float32]:
        """The values (rows, columns) for ascending residues; NaN where there is no block."""
        values = np.full((len(rows), len(columns)), np.nan, np.float32)
        row_edges, column_edges = (np.searchsorted(each, self.starts) for each in (rows, columns))
        mirrored = {(j, i): block.T for (i, j), block in self.blocks.items()}
        for (i, j), block in {**mirrored, **self.blocks}.items():
            down, across = slice(*row_edges[i : i + 2]), slice(*column_edges[j : j + 2])
            if down.start < down.stop and across.start < across.stop:
                picked = np.ix_(rows[down] - self.starts[i], columns[across] - self.starts[j])
                values[down, across] = block[picked]
        return values


def chain_starts(lengths: Iterable[int]) -> NDArray[np.int64]:
    """Where each chain starts among all residues, and where the last one ends."""
    return np.cumsum([0, *lengths])
