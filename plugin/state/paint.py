"""Colour a structure by score, and remember what it looked like before."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..palettes import PALETTES, Palette, channels, packed
from ..viewer import Structure

_RGB = 0xFFFFFF
_VIVID = np.concatenate([palette.table for palette in PALETTES.values()])
_FADED = dict(zip(_VIVID.tolist(), packed(0.2 * channels(_VIVID) + 120).tolist(), strict=True))
# Paint is known by its colour, so an undo or a user's own recolouring needs no bookkeeping.
_PAINT = {*_FADED, *_FADED.values()}


@dataclass(eq=False)
class Paint:
    """`earlier` holds the colour that each swatch had when it was painted over."""

    structure: Structure
    earlier: dict[str, int] = field(default_factory=dict)

    def apply(self, scores: NDArray[np.float32], palette: Palette, refresh: bool = False) -> None:
        """Paint atoms by their scores, but not where a score is NaN.

        With `refresh`, touch only what is painted already.
        """
        colours = np.where(np.isnan(scores), -1, palette.rgb(np.nan_to_num(scores))).tolist()

        def paint(key: str, row: int, code: int) -> int:
            painted = self._is_painted(key, code)
            if row < 0 or colours[row] < 0 or (refresh and not painted):
                return code
            if not painted:
                self.earlier[key] = code
            return self.structure.recoloured(code, colours[row])

        self._recolour(paint, undoable=not refresh)

    def fade(self) -> None:
        """Wash the paint out, to show that it no longer describes these coordinates."""

        def fade(key: str, row: int, code: int) -> int:
            if key in self.earlier and code & _RGB in _FADED:
                return self.structure.recoloured(code, _FADED[code & _RGB])
            return code

        self._recolour(fade, undoable=False)

    def remove(self, atoms: NDArray[np.bool_]) -> None:
        """Give these atoms their earlier colours, unless the user has recoloured them since."""
        everything = atoms.all()

        def restore(key: str, row: int, code: int) -> int:
            wanted = everything or (row >= 0 and atoms[row])
            return self.earlier[key] if wanted and self._is_painted(key, code) else code

        self._recolour(restore, undoable=True)

    @property
    def visible(self) -> bool:
        if not self.earlier:
            return False
        keys, _, codes = self.structure.swatches()
        return any(map(self._is_painted, keys, codes))

    def _is_painted(self, key: str, code: int) -> bool:
        return key in self.earlier and code & _RGB in _PAINT

    def _recolour(self, choose: Callable[[str, int, int], int], undoable: bool) -> None:
        keys, rows, codes = self.structure.swatches()
        chosen = list(map(choose, keys, rows.tolist(), codes))
        if chosen != codes:
            self.structure.set_colours(chosen, undoable)
