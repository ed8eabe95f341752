"""What a network says about a protein, as plain data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .protein import Residue


@dataclass(frozen=True, eq=False)
class ChainPrediction:
    """Cβ lDDT (L), estogram (15, L, L) and 15 Å mask (L, L) of one chain."""

    residues: tuple[Residue, ...]
    lddt: NDArray[np.float32]
    estogram: NDArray[np.float16]
    mask: NDArray[np.float16]


@dataclass(frozen=True, eq=False)
class Prediction:
    """The predictions for a protein's chains, and the name of the model that made them."""

    model: str
    chains: tuple[ChainPrediction, ...]

    @property
    def residues(self) -> tuple[Residue, ...]:
        return tuple(residue for chain in self.chains for residue in chain.residues)

    @property
    def lddt(self) -> NDArray[np.float32]:
        return np.concatenate([chain.lddt for chain in self.chains])
