"""Distance maps for a sequence: the language model's, or one that the user brings."""

from __future__ import annotations

from .distogram import Distogram, read_distogram
from .esm import LanguageModel
from .predictor import NetworkPredictor, load_predictor

__all__ = ["Distogram", "predicted_distogram", "read_distogram", "shipped_language_model"]


def _language_predictor() -> NetworkPredictor:
    predictor = load_predictor("language")
    assert isinstance(predictor, NetworkPredictor)
    return predictor


def shipped_language_model() -> LanguageModel:
    """What `predicted_distogram` would download."""
    head = _language_predictor().network.distances
    assert head is not None
    return head.source


def predicted_distogram(sequence: str) -> Distogram:
    return _language_predictor().read_sequence(sequence)[1]
