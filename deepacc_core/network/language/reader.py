"""The language model's part in a prediction: from sequences to features."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from ...features.columns import Arrays
from ..tensors import as_tensors
from .agreement import chain_agreement, language_features
from .distance_head import DistanceHead
from .distogram import Distogram, read_distogram
from .esm import embed

_READ = ("points", "neighbours", "region_members", "region_weights", "wide_weights")


class LanguageReader:
    """With a `distogram` file, that takes the place of the head's own distance map."""

    def __init__(self, head: DistanceHead, distogram: Path | None, local: bool) -> None:
        self.head, self.distogram, self.local = head, distogram, local
        # A pool's models share their few sequences, and so do an assembly's chains.
        self.read_sequence = lru_cache(maxsize=6)(self._read_sequence)

    def _read_sequence(self, sequence: str) -> tuple[Tensor, Distogram]:
        supplied = read_distogram(self.distogram, sequence) if self.distogram else None
        summary, predicted = self.head.predict(embed(sequence, self.head.source))
        return summary.cpu(), supplied or predicted

    @torch.no_grad()
    def __call__(
        self, arrays: Arrays, sequences: Sequence[str], covariances: Sequence[Arrays]
    ) -> tuple[Arrays, list[Arrays]]:
        """The language group of a structure's `arrays`, and each chain's inputs to its maps."""
        features = as_tensors({name: arrays[name] for name in _READ if name in arrays})
        points = features["points"].split([len(sequence) for sequence in sequences])
        chains = [
            chain_agreement(
                own, torch.from_numpy(known["covariance"]), *self.read_sequence(letters)
            )
            for own, letters, known in zip(points, sequences, covariances, strict=True)
        ]
        group = language_features(features, chains, self.local)
        return (
            {name: tensor.numpy() for name, tensor in group.items()},
            [{"pair_language": chain["pairs"].numpy()} for chain in chains],
        )
