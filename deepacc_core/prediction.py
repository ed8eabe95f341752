"""What a network says about a protein, as plain data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .estogram import CENTRE_BIN, CENTRES
from .files import PathLike
from .protein import LeftOut, Protein, Residue, consecutive_slices


@dataclass(frozen=True, eq=False)
class ChainPrediction:
    """Cβ lDDT (L), estogram (15, L, L) and 15 Å mask (L, L) of one chain."""

    residues: tuple[Residue, ...]
    lddt: NDArray[np.float32]
    estogram: NDArray[np.float16]
    mask: NDArray[np.float16]

    def __len__(self) -> int:
        return len(self.residues)

    def expected_error(self) -> NDArray[np.float32]:
        """Each pair's mean signed error in Å, (L, L). Positive is too far apart."""
        return self._weighted(CENTRES)

    def confidence(self) -> NDArray[np.float32]:
        """Each pair's probability of being within 1 Å of the true distance, (L, L)."""
        return self._weighted(
            (np.abs(np.arange(len(CENTRES)) - CENTRE_BIN) <= 1).astype(np.float32)
        )

    def _weighted(self, weights: NDArray[np.float32]) -> NDArray[np.float32]:
        # Bin by bin, so that the whole estogram is never held as float32.
        total = np.zeros(self.mask.shape, np.float32)
        for index in np.flatnonzero(weights):
            total += weights[index] * self.estogram[index].astype(np.float32)
        return total


@dataclass(frozen=True, eq=False)
class Prediction:
    """The predictions for a protein's chains, and the name of the model that made them."""

    model: str
    chains: tuple[ChainPrediction, ...]
    left_out: tuple[LeftOut, ...] = ()

    @property
    def residues(self) -> tuple[Residue, ...]:
        return tuple(residue for chain in self.chains for residue in chain.residues)

    @property
    def lddt(self) -> NDArray[np.float32]:
        return np.concatenate([chain.lddt for chain in self.chains])

    @property
    def global_lddt(self) -> float:
        """The mean over all residues."""
        return float(self.lddt.mean())

    @property
    def chain_slices(self) -> tuple[slice, ...]:
        """Where each chain lies in `residues` and `lddt`."""
        return consecutive_slices(map(len, self.chains))

    def expected_error(self) -> NDArray[np.float32]:
        """Mean signed errors in Å over all residues, (L, L); NaN between chains."""
        return block_map([chain.expected_error() for chain in self.chains])

    def save(self, path: PathLike) -> None:
        """Write an npz file, atomically."""
        from .prediction_file import save

        save(self, path)

    @staticmethod
    def load(path: PathLike, protein: Protein | None = None) -> Prediction:
        """Read an npz file of deepacc's or DeepAccNet's; with `protein`, check that it fits."""
        from .prediction_file import load

        return load(path, protein)


def block_map(blocks: Sequence[NDArray[np.floating]]) -> NDArray[np.float32]:
    """Lay each chain's square map along one diagonal, with NaN between chains."""
    size = sum(map(len, blocks))
    whole, start = np.full((size, size), np.nan, np.float32), 0
    for block in blocks:
        whole[start : start + len(block), start : start + len(block)] = block
        start += len(block)
    return whole
