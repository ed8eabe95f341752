"""Distance maps for a sequence: the language model's, or one that the user brings."""

from __future__ import annotations

from .distogram import Distogram, read_distogram
from .predictor import NetworkPredictor, load_predictor

__all__ = ["Distogram", "predicted_distogram", "read_distogram"]


def predicted_distogram(sequence: str) -> Distogram:
    predictor = load_predictor("language")
    assert isinstance(predictor, NetworkPredictor)
    return predictor.read_sequence(sequence)[1]
