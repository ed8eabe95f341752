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
        keys, rows, codes = self.structure.swatches()
        colours = np.where(np.isnan(scores), -1, palette.rgb(np.nan_to_num(scores)))[rows]
        wanted = (rows >= 0) & (colours >= 0)
        if refresh:  # after an edit, few colours change
            wanted &= colours != np.array(codes) & _RGB
        chosen = list(codes)
        for at, colour in zip(
            np.flatnonzero(wanted).tolist(), colours[wanted].tolist(), strict=True
        ):
            if not self._is_painted(keys[at], codes[at]):
                if refresh:
                    continue
                self.earlier[keys[at]] = codes[at]
            chosen[at] = self.structure.recoloured(codes[at], colour)
        if chosen != codes:
            self.structure.set_colours(chosen, undoable=not refresh)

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
