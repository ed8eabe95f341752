"""Keeps a controller going inside a Qt event loop."""

from __future__ import annotations

import math
import time
from typing import Any

from ..upkeep import Upkeep

_TICK = 40  # ms
_NOTICEABLE = 0.7  # s


class Clock:
    """Hears the worker, and gives the upkeep its turns.

    `qt_core` and `application` are the viewer's own, so that starting it loads no matplotlib.
    """

    def __init__(self, upkeep: Upkeep, qt_core: Any, application: Any) -> None:
        self.upkeep, self._application = upkeep, application
        self._released = qt_core.Qt.MouseButton.NoButton
        self._panel_due = 0.0
        self.timer = qt_core.QTimer(application, interval=_TICK, timeout=self._tick)
        self.timer.start()
        upkeep.controller.while_waiting = application.processEvents

    def _tick(self) -> None:
        controller, runner = self.upkeep.controller, self.upkeep.controller.runner
        if controller.viewer.is_occupied():
            return
        runner.poll()
        if not runner.busy or runner.in_background or controller.is_waiting:
            self._panel_due = time.monotonic() + _NOTICEABLE
        elif time.monotonic() > self._panel_due:
            self._panel_due = math.inf
            controller.viewer.show_panel()  # for its progress bar and Cancel
        # A held button means a drag, which must stay smooth.
        if self._application.mouseButtons() == self._released:
            self.upkeep.look()
