"""Joins deepacc to a running PyMOL: commands, menus, sessions and the dock."""

from __future__ import annotations

import os
import sys
from typing import Any

import pymol

from deepacc_core.errors import DeepaccError
from deepacc_core.worker.client import Worker

from ..controller import Controller
from ..palettes import PALETTES
from ..panel.clock import Clock
from ..resources import missing_matplotlib
from ..state import sessions
from ..upkeep import Upkeep
from . import command_line, menus
from .structure import PymolStructure
from .viewer import PymolViewer, main_window

_CURE = (
    "If it fails again, run `deepacc check` and `deepacc install pymol` in the environment that "
    "has deepacc, then restart PyMOL."
)
_TITLE_BAR, _HEIGHT = 30, 820  # pixels; at this height the map is as wide as the panel
_active: PymolPlugin | None = None


def activate(python: str = sys.executable) -> PymolPlugin:
    """Add the plugin to PyMOL, once. The worker runs in DEEPACC_PYTHON, or else in `python`."""
    global _active
    _active = _active or PymolPlugin(os.environ.get("DEEPACC_PYTHON") or python)
    return _active


class PymolPlugin:
    def __init__(self, python: str) -> None:
        self.viewer = PymolViewer(self.show_panel)
        self.controller = Controller(self.viewer, Worker(python, _CURE))
        self.upkeep = Upkeep(self.controller)
        self.dock: Any = None
        self.clock: Clock | None = None
        self._has_complained = False
        command_line.register(self)
        menus.register(self)
        pymol._session_save_tasks.append(self._save_session)
        pymol._session_restore_tasks.append(self._restore_session)

    def join_window(self) -> None:
        """Start the clock and the legend. The window may not exist before their first use."""
        if self.clock is None and main_window():
            from pymol.Qt import QtCore, QtWidgets

            from .legend import Legend

            self.clock = Clock(self.upkeep, QtCore, QtWidgets.QApplication.instance())
            self.legend = Legend(
                main_window().pymolwidget, lambda: PALETTES[self.controller.workspace.palette]
            )

    def show_panel(self) -> bool:
        if not (window := main_window()):
            return False
        self.join_window()
        if cause := missing_matplotlib():
            if not self._has_complained:
                self._has_complained = True
                self.viewer.warn(cause)
            return False
        if self.dock is None:
            self.dock = self._dock_in(window)
        self.dock.show()
        self.dock.raise_()
        return True

    def _dock_in(self, window: Any) -> Any:
        from ..panel.qt import Qt, QtWidgets, icon
        from ..panel.window import Panel

        dock = QtWidgets.QDockWidget("deepacc", window, objectName="deepacc")
        dock.setWindowIcon(icon("map"))
        dock.setWidget(Panel(self.upkeep))
        right = Qt.DockWidgetArea.RightDockWidgetArea
        window.setCorner(Qt.Corner.TopRightCorner, right)  # full height, beside the prompt too
        if not (window.isMaximized() or window.isFullScreen()):
            # Take the room from the screen rather than from the 3D view.
            panel, room = dock.sizeHint(), window.screen().availableGeometry()
            width, height = window.width() + panel.width(), max(window.height(), _HEIGHT)
            window.resize(min(width, room.width()), min(height, room.height() - _TITLE_BAR))
        window.addDockWidget(right, dock)
        return dock

    def _save_session(self, session: dict[str, Any], **_: object) -> int:
        structures, results = sessions.save(self.controller.workspace)
        if structures:
            anchors = [each.anchor for each in structures if isinstance(each, PymolStructure)]
            shown = bool(self.dock and self.dock.isVisible())
            session["deepacc"] = {"anchors": anchors, "results": results, "panel": shown}
        return 1

    def _restore_session(self, session: dict[str, Any], **_: object) -> int:
        try:
            pymol.cmd._call_in_gui_thread(lambda: self._restore(session.get("deepacc", {})))
        except DeepaccError as error:
            self.viewer.warn(str(error))
        return 1

    def _restore(self, saved: dict[str, Any]) -> None:
        structures = self.viewer.adopt(saved.get("anchors", []))
        # A partial load brings no selections, and must leave the results that are open alone.
        if any(structure.exists for structure in structures):
            self.join_window()
            self.controller.reset()
            sessions.restore(self.controller.workspace, structures, saved["results"])
            if saved["panel"]:
                self.show_panel()
        self.controller.workspace.prune()
