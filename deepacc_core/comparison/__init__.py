"""The true accuracy of a model, measured against a reference structure."""

from .scores import ChainComparison, Comparison, compare

__all__ = ["ChainComparison", "Comparison", "compare"]
