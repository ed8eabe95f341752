"""The corrector: a network that says where each atom of a model should move.

Its answer is a best guess for every atom by itself, so the bonds between them are not sound.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..features.arrays import structure_arrays
from ..features.graph import Graph
from ..features.inputs import chain_input
from ..features.pairs import force_arrays
from .accuracy import residue_encoder
from .architecture import Architecture
from .correction_head import CorrectionHead
from .ensemble import fill, tensors_of
from .registry import shipped_weights
from .sequence_fit import SequenceFit
from .single_chain.inputs import chain_arrays
from .single_chain.migration import CORRECTOR_HIDDEN, migrate_correctors
from .tensors import Features, as_tensors
from .weights import blaming, read_weights, write_weights


class Corrector(nn.Module):
    """An accuracy network's fit and encoder, and of its heads only the correction's."""

    def __init__(self, architecture: Architecture, dropout: float = 0.0) -> None:
        super().__init__()
        self.architecture = architecture
        self.fit = SequenceFit(surroundings=architecture.local)
        self.encoder = residue_encoder(architecture, dropout)
        hidden = () if architecture.local else (CORRECTOR_HIDDEN,)
        self.correction_head = CorrectionHead(architecture.width, *hidden)

    def forward(self, features: Features) -> Tensor:
        return self.correction_head(self.encoder(features), features)


def save_correctors(correctors: Sequence[Corrector], path: Path) -> None:
    """They must share their architecture and their sequence fit."""
    architecture = asdict(correctors[0].architecture)
    write_weights(
        path, tensors_of(correctors), correctors=len(correctors), architecture=architecture
    )


@lru_cache(maxsize=1)
def load_correctors(path: Path) -> list[Corrector]:
    with blaming(path, "corrector weights"):
        description, tensors = read_weights(path)
        if "architecture" not in description:
            tensors = migrate_correctors(description, tensors)
        architecture = Architecture.described(description["architecture"])
        correctors = [Corrector(architecture).eval() for _ in range(description["correctors"])]
        fill(correctors, tensors)
    return correctors


@torch.no_grad()
def predicted_moves(
    sequence: str, xyz: NDArray[np.floating], weights: Path | None = None
) -> NDArray[np.float32]:
    """Return the correctors' mean move of each atom of one chain, (L, 14, 3) in Å.

    An absent atom's move is 0. The correctors see nothing of the chain's surroundings.
    """
    correctors = load_correctors(weights or shipped_weights("corrector"))
    structure = chain_input(sequence, xyz.astype(np.float32))
    if correctors[0].architecture.local:
        arrays = structure_arrays(structure, Graph(structure.xyz, structure.chains))
    else:
        arrays = chain_arrays(sequence, structure.xyz)
    features = as_tensors(arrays | force_arrays(arrays["points"]))
    features |= correctors[0].fit.read(features)
    moves = np.zeros(xyz.shape, np.float32)
    moves[~np.isnan(xyz[..., 0])] = torch.stack([each(features) for each in correctors]).mean(0)
    return moves
