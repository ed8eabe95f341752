"""Distance maps for a sequence: the language model's, or one that the user brings."""

from __future__ import annotations

from ..loading import load_predictor
from ..registry import LANGUAGE_MODEL
from .distogram import Distogram, read_distogram
from .esm import LanguageModel
from .reader import LanguageReader

__all__ = ["Distogram", "predicted_distogram", "read_distogram", "shipped_language_model"]


def _reader() -> LanguageReader:
    reader = load_predictor(LANGUAGE_MODEL).language
    assert isinstance(reader, LanguageReader)
    return reader


def shipped_language_model() -> LanguageModel:
    """What `predicted_distogram` would download."""
    return _reader().head.source


def predicted_distogram(sequence: str) -> Distogram:
    return _reader().read_sequence(sequence)[1]
