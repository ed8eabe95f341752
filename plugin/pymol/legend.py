"""The colour scale, drawn over PyMOL's viewport.

PyMOL's own legend, a ramp object, has no title and only two numbers, but it alone appears in saved
images. So the ramp is kept disabled, and this takes its place for as long as it stays so.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from pymol import cmd
from pymol.Qt import QtCore, QtGui, QtWidgets

from ..palettes import Palette
from .viewer import LEGEND, is_occupied

_SIZE = (248, 62)
_MARGIN = 14
_PROMPT_HEIGHT = 18  # of the viewport's own command line


class Legend(QtWidgets.QWidget):
    def __init__(self, viewport: Any, chosen: Callable[[], Palette]) -> None:
        super().__init__(viewport)
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFixedSize(*_SIZE)
        self._chosen, self._palette = chosen, chosen()
        QtCore.QTimer(self, interval=300, timeout=self._follow).start()
        self._follow()

    def _follow(self) -> None:
        if is_occupied():
            return
        self.setVisible(LEGEND in {*cmd.get_names()} - {*cmd.get_names(enabled_only=1)})
        bottom = self.parentWidget().height() - _PROMPT_HEIGHT - _MARGIN
        self.move(_MARGIN, bottom - self.height())
        if self._chosen() is not self._palette:
            self._palette = self._chosen()
            self.update()

    def paintEvent(self, event: Any) -> None:
        painter, centred = QtGui.QPainter(self), QtCore.Qt.AlignmentFlag.AlignCenter
        painter.setPen(QtGui.QColor("#d5dae0"))
        painter.fillRect(self.rect(), QtGui.QColor("white"))
        painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
        font = painter.font()
        font.setPixelSize(12)
        painter.setFont(font)
        painter.setPen(QtGui.QColor("#2b3440"))
        painter.drawText(0, 5, self.width(), 18, centred, "Predicted Cβ lDDT")

        left, width, lowest = 22, self.width() - 44, self._palette.levels[0]
        for x, rgb in enumerate(self._palette.rgb(np.linspace(lowest, 1, width)).tolist()):
            painter.fillRect(left + x, 26, 1, 11, QtGui.QColor(rgb))
        levels = self._palette.levels[1:] if self._palette.banded else (lowest, 0.6, 0.8, 1.0)
        for level in levels:
            x = left + round(width * (level - lowest) / (1 - lowest))
            painter.drawText(x - 22, 39, 44, 18, centred, f"{'≤' * (level == lowest)}{level:.1f}")
        painter.end()
