"""What an earlier ensemble says of the training models: a steadier label than the truth alone."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import DeepaccError
from ...features.inputs import NetworkInput
from ...network.ensemble import load_ensemble
from ...network.single_chain.predictor import SingleChainPredictor


class Teacher:
    """Single-chain weights, asked only about the `models` that are like those they learnt from."""

    def __init__(self, weights: Path, models: Iterable[Path]) -> None:
        ensemble = load_ensemble(weights)  # on the CPU, since workers may not use a card
        if ensemble.architecture.local or ensemble.distances:
            raise DeepaccError(
                f"{weights} cannot teach: give standard weights of format 3 or earlier"
            )
        self.predictor = SingleChainPredictor(weights.name, ensemble)
        self.models = frozenset(models)
        self.digest = hashlib.sha256(weights.read_bytes()).hexdigest()

    def profile(self, structure: NetworkInput) -> NDArray[np.float32]:
        """Each residue's score; NaN for an assembly, which the teacher cannot judge."""
        if len(structure.chain_slices) > 1:
            return np.full(len(structure), np.nan, np.float32)
        return self.predictor.profile(structure.sequence, structure.xyz)
