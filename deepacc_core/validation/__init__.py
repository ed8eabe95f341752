"""What is wrong with a structure, where and why. The result types need numpy alone."""

from .types import SERIOUS, AtomPair, Finding, Reason, Validation

__all__ = ["SERIOUS", "AtomPair", "Finding", "Reason", "Validation"]
