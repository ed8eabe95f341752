"""Fixed colour scales for lDDT, so that a colour means the same on every structure."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

# No palette has these hues, so they show on any part of a coloured structure.
TOO_FAR, TOO_CLOSE, PAIR, START, DENSITY = 0xE6229B, 0x10B050, 0x8E5BE8, 0x8E5BE8, 0x8F99A5
_STEPS = 100


def channels(rgb: ArrayLike) -> NDArray[np.int64]:
    """0xRRGGBB as (..., 3) values from 0 to 255."""
    return (np.asarray(rgb)[..., None] >> np.array([16, 8, 0])) & 0xFF


def packed(values: ArrayLike) -> NDArray[np.int64]:
    return (np.rint(values).astype(np.int64) << np.array([16, 8, 0])).sum(-1)


def html(rgb: int) -> str:
    return f"#{rgb:06x}"


@dataclass(frozen=True)
class Palette:
    """Colours at lDDT levels. With `banded`, each holds from its level up to the next."""

    title: str
    levels: tuple[float, ...]
    colours: tuple[int, ...]
    banded: bool = False

    @cached_property
    def table(self) -> NDArray[np.int64]:
        scores = np.arange(_STEPS + 1) / _STEPS
        if self.banded:
            return np.array(self.colours)[np.searchsorted(self.levels[1:], scores, "right")]
        blends = [np.interp(scores, self.levels, column) for column in channels(self.colours).T]
        return packed(np.stack(blends, -1))

    def rgb(self, lddt: ArrayLike) -> NDArray[np.int64]:
        """Each score's colour as 0xRRGGBB."""
        return self.table[(np.clip(lddt, 0, 1) * _STEPS + 1e-4).astype(int)]


PALETTES = {
    # From orange to blue through a light middle: the axis that colour blindness spares.
    "safe": Palette(
        "Colour-blind safe",
        (0.4, 0.55, 0.7, 0.85, 1.0),
        (0xC9401A, 0xF29E38, 0xF4EBC8, 0x6CBDE9, 0x1F5CB8),
    ),
    "alphafold": Palette(
        "AlphaFold", (0.3, 0.5, 0.7, 0.9), (0xFF7D45, 0xFFDB13, 0x65CBF3, 0x0053D6), banded=True
    ),
}
DEFAULT_PALETTE = "safe"
