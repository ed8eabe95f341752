"""Results that concern more than one structure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..viewer import Motion, Structure


class Offer(NamedTuple):
    """One model that refinement offers, as the text of a "pdb" or "cif" file.

    `confidence` (residues) is what it is coloured by, and `changed` marks the residues that were
    refined. `start` (n, 2, 3) holds the start's backbone bonds wherever this model has left them.
    """

    label: str
    format: str
    text: str
    confidence: NDArray[np.float32]
    changed: NDArray[np.bool_]
    start: NDArray[np.float32]


@dataclass(eq=False)
class Proposal:
    """Refinement's offers, best first, which wait for Keep or Discard.

    `refined` shows offer number `shown`, counted from 1; at 0 it is None, and the start is shown.
    `verdict` ("better", "uncertain" or "kept") and `summary` are about number `recommended`.
    `frame` is how the offers' coordinates have moved out of the crystal's cell.
    """

    original: Structure
    verdict: str
    summary: str
    offers: list[Offer]
    recommended: int
    frame: Motion
    shown: int = 0
    refined: Structure | None = None


class PoolRow(NamedTuple):
    structure: Structure
    scores: list[float | None]


class PoolTable(NamedTuple):
    """Ranked models, best first. Each has a score, or None, under each of `titles`."""

    titles: list[str]
    rows: list[PoolRow]
    summary: str
