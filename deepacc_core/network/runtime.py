"""What a predictor needs of an ensemble, whichever library runs it."""

from __future__ import annotations

from typing import Protocol

from ..features.columns import Arrays
from .architecture import Architecture


class Runtime(Protocol):
    architecture: Architecture
    size: int
    maps: int
    profile_share: float

    def run(self, step: str, member: int, inputs: Arrays) -> Arrays:
        """The outputs of one member's `AccuracyNetwork.read_<step>`."""
