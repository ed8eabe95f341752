"""An estogram and its mask, which a network draws only when they are first read."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..support.progress import Progress, silent
from .estogram import CENTRE_BIN, CENTRES

Drawn = tuple[NDArray[np.float16], NDArray[np.float16]]
_WITHIN_1_ANGSTROM = (np.abs(np.arange(len(CENTRES)) - CENTRE_BIN) <= 1).astype(np.float32)


class Maps:
    """The estogram (15, rows, columns) and 15 Å mask (rows, columns), or a function giving them."""

    def __init__(self, source: Drawn | Callable[[Progress], Drawn]) -> None:
        self._source = source

    @property
    def drawn(self) -> bool:
        return not callable(self._source)

    def draw(self, progress: Progress = silent) -> Drawn:
        """Return the estogram and the mask, computing them if that has not been done."""
        if callable(self._source):
            self._source = self._source(progress)
        return self._source

    def __reduce__(self) -> tuple[type[Maps], tuple[Drawn]]:
        # Another process has no use for this one's network.
        return Maps, (self.draw(),)


class Mapped:
    """What can be read from the maps of a chain or of an interface."""

    maps: Maps

    @property
    def estogram(self) -> NDArray[np.float16]:
        return self.maps.draw()[0]

    @property
    def mask(self) -> NDArray[np.float16]:
        return self.maps.draw()[1]

    def expected_error(self) -> NDArray[np.float32]:
        """Each pair's mean signed error in Å, (rows, columns). Positive is too far apart."""
        return self._weighted(CENTRES)

    def confidence(self) -> NDArray[np.float32]:
        """Each pair's probability of being within 1 Å of the true distance, (rows, columns)."""
        return self._weighted(_WITHIN_1_ANGSTROM)

    def _weighted(self, weights: NDArray[np.float32]) -> NDArray[np.float32]:
        # Bin by bin, so that the whole estogram is never held as float32.
        total = np.zeros(self.mask.shape, np.float32)
        for index in np.flatnonzero(weights):
            total += weights[index] * self.estogram[index].astype(np.float32)
        return total
