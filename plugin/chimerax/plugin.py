"""Joins deepacc to a ChimeraX session, and saves its results in .cxs files."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from chimerax.atomic import Residue
from chimerax.core.state import StateManager
from chimerax.core.triggerset import DEREGISTER

from deepacc_core.worker.client import Worker

from ..controller import Controller
from ..panel.clock import Clock
from ..state import sessions
from ..upkeep import Upkeep
from .structure import ATTRIBUTE, ChimeraxStructure
from .viewer import ChimeraxViewer

_CURE = (
    "If it fails again, run `deepacc check` and `deepacc install chimerax` in the environment that "
    "has deepacc, then restart ChimeraX."
)


def plugin_for(session: Any) -> Plugin:
    if not hasattr(session, "deepacc"):
        session.deepacc = Plugin(session)  # a StateManager that is an attribute gets saved
    return session.deepacc


def worker_python() -> str:
    """The interpreter that has torch: DEEPACC_PYTHON, or the one that installed this bundle."""
    link = Path(__file__).with_name("link.json")
    linked = json.loads(link.read_text("utf-8"))["python"] if link.exists() else sys.executable
    return os.environ.get("DEEPACC_PYTHON") or linked


class Plugin(StateManager):
    def __init__(self, session: Any) -> None:
        self.viewer = ChimeraxViewer(session)
        self.controller = Controller(self.viewer, Worker(worker_python(), _CURE))
        Residue.register_attr(session, ATTRIBUTE, "deepacc", attr_type=float)
        self.upkeep = Upkeep(self.controller)
        if session.ui.is_gui:
            from Qt import QtCore, QtWidgets

            self._clock = Clock(self.upkeep, QtCore, QtWidgets.QApplication.instance())

    def include_state(self) -> bool:
        workspace = self.controller.workspace
        workspace.prune()
        return bool(workspace.analyses or workspace.ranking)

    def take_snapshot(self, session: Any, flags: int) -> dict[str, Any]:
        structures, results = sessions.save(self.controller.workspace)
        models = [each.model for each in structures if isinstance(each, ChimeraxStructure)]
        return {"models": models, "results": results}

    @classmethod
    def restore_snapshot(cls, session: Any, data: dict[str, Any]) -> Plugin:
        plugin = plugin_for(session)

        def restore(*_: object) -> object:
            structures = [plugin.viewer.structure(model) for model in data["models"]]
            sessions.restore(plugin.controller.workspace, structures, data["results"])
            return DEREGISTER

        session.triggers.add_handler("end restore session", restore)
        return plugin

    def reset_state(self, session: Any) -> None:
        self.controller.reset()
