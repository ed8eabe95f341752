"""The small networks that spot planted errors. `training.validation.fitting` trains them."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..molecule.geometry import Floats
from .reference import load_arrays

PRIOR = 1 / 150  # the share of errors that the log odds assume


class Detector(NamedTuple):
    """Two hidden layers; each matrix has the biases as its last row."""

    first: Floats
    second: Floats
    last: Floats

    def log_odds(self, features: Floats) -> Floats:
        """(n, features) to the log odds (n) of an error."""
        hidden = features
        for layer in (self.first, self.second):
            hidden = np.maximum(hidden @ layer[:-1] + layer[-1], 0)
        return (hidden @ self.last[:-1] + self.last[-1])[:, 0]


@cache
def detector(name: str) -> Detector:
    """The shipped detector of "flips" or of "crowding"."""
    return Detector(**load_arrays(Path(__file__).with_name(f"{name}.npz")))


def severity(log_odds: float, serious: float) -> float:
    """1 at the log odds `serious`, and never past 2: these errors are small ones."""
    return 2 / (1 + float(np.exp((serious - log_odds) / 4)))
