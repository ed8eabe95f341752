"""Results that concern more than one structure."""

from __future__ import annotations

from typing import NamedTuple

from .viewer import Structure


class Proposal(NamedTuple):
    """A refined structure that waits for Keep or Discard."""

    original: Structure
    refined: Structure
    summary: str


class Ranked(NamedTuple):
    structure: Structure
    gdt_ts: float
    lddt: float


class Ranking(NamedTuple):
    """Models, best first."""

    rows: list[Ranked]
    summary: str
