"""Keeps a controller going inside a Qt event loop."""

from __future__ import annotations

import math
import time
from typing import Any

from ..controller import Controller
from ..viewer import Structure

_TICK = 40  # ms
_QUICKEST_CHECK = 0.4  # s
_NOTICEABLE = 0.7  # s
_PATIENCE = 50  # looking for edits takes at most one part in this many of the time


class Clock:
    """Hears the worker, and looks for edits and deletions, which viewers do not announce.

    `qt_core` and `application` are the viewer's own, so that starting it loads no matplotlib.
    """

    def __init__(self, controller: Controller, qt_core: Any, application: Any) -> None:
        self._controller, self._application = controller, application
        self._released = qt_core.Qt.MouseButton.NoButton
        self._unchecked: list[Structure] = []
        self._next_check = self._panel_due = 0.0
        self.timer = qt_core.QTimer(application, interval=_TICK, timeout=self._tick)
        self.timer.start()
        controller.while_waiting = application.processEvents

    def _tick(self) -> None:
        controller = self._controller
        if controller.viewer.is_occupied():
            return
        controller.runner.poll()
        started = time.monotonic()
        if not controller.runner.busy or controller.is_waiting:
            self._panel_due = started + _NOTICEABLE
        elif started > self._panel_due:
            self._panel_due = math.inf
            controller.viewer.show_panel()  # for its progress bar and Cancel
        # A held button means a drag, which must stay smooth.
        if started < self._next_check or self._application.mouseButtons() != self._released:
            return
        self._next_check = started + _QUICKEST_CHECK
        controller.prune()
        self._unchecked = self._unchecked or list(controller.analyses)
        for structure in {controller.current, *self._unchecked[-1:]}:
            if structure and structure in controller.analyses:
                controller.check(structure)
        del self._unchecked[-1:]
        self._next_check += _PATIENCE * (time.monotonic() - started)
