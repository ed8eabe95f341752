"""What a network says about one chain, and about two that touch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..molecule.residue import Residue
from .maps import Mapped, Maps


@dataclass(frozen=True, eq=False)
class ChainPrediction(Mapped):
    """Cβ lDDT (L), estogram (15, L, L) and 15 Å mask (L, L) of one chain."""

    residues: tuple[Residue, ...]
    lddt: NDArray[np.float32]
    maps: Maps

    def __len__(self) -> int:
        return len(self.residues)


@dataclass(frozen=True, eq=False)
class InterfacePrediction(Mapped):
    """Two chains that touch: their places in `Prediction.chains`, in ascending order.

    `lddt` is the mean credit of their pairs within 15 Å in the model or the truth. The maps have a
    row for each residue of the first chain, and a column for each of the second.
    """

    chains: tuple[int, int]
    lddt: float
    maps: Maps
