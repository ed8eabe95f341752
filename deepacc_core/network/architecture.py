"""The sizes and inputs of an accuracy network."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..features.arrays import NODE_WIDTHS

PRETRAINED = ("fit", "distances")  # parts that are trained first, and that an ensemble shares


@dataclass(frozen=True)
class Architecture:
    """`local` is False for the networks of weights formats 1 to 3, which read one whole chain.

    One that `corrects` has a head that moves atoms, which no prediction reads.
    """

    groups: tuple[str, ...] = tuple(NODE_WIDTHS)
    width: int = 128
    edge_width: int = 48
    layers: int = 4
    pair_width: int = 32
    dilations: tuple[int, ...] = (1, 4)
    language_model: str = "150M"
    distance_width: int = 48
    distance_dilations: tuple[int, ...] = (1, 2, 4, 8, 1)
    local: bool = True
    corrects: bool = False

    @staticmethod
    def described(fields: Mapping[str, Any]) -> Architecture:
        """From its fields as JSON has them."""
        sizes: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in fields.items()
        }
        return Architecture(**sizes)
