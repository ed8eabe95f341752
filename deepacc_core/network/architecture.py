"""The sizes and inputs of an accuracy network."""

from __future__ import annotations

from dataclasses import dataclass

from ..features.arrays import NODE_WIDTHS

PRETRAINED = ("fit", "distances")  # parts that are trained first, and that an ensemble shares


@dataclass(frozen=True)
class Architecture:
    """`local` is False for the networks of weights formats 1 to 3, which read one whole chain."""

    groups: tuple[str, ...] = tuple(NODE_WIDTHS)
    width: int = 128
    edge_width: int = 48
    layers: int = 4
    pair_width: int = 32
    dilations: tuple[int, ...] = (1, 4)
    language_model: str = "150M"
    distance_width: int = 48
    local: bool = True
