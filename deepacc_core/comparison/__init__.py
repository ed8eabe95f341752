"""The true accuracy of a model, measured against a reference. Importing it needs numpy alone."""

from .matching import matched_reference, superposition_onto
from .results import ChainComparison, Comparison, InterfaceComparison
from .scores import compare

__all__ = [
    "ChainComparison",
    "Comparison",
    "InterfaceComparison",
    "compare",
    "matched_reference",
    "superposition_onto",
]
