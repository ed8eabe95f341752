"""The panel as a ChimeraX tool."""

from __future__ import annotations

from typing import Any

from chimerax.core.tools import ToolInstance, get_singleton

from .command_line import HELP
from .plugin import plugin_for

NAME = "deepacc"


class Tool(ToolInstance):
    SESSION_SAVE = True
    help = f"{HELP}#panel"

    def __init__(self, session: Any, tool_name: str) -> None:
        # ChimeraX's Qt is imported first, so that matplotlib takes the same one.
        from chimerax.ui import MainToolWindow

        from ..panel.qt import row
        from ..panel.window import Panel

        super().__init__(session, tool_name)
        self.tool_window = MainToolWindow(self)
        self.panel = Panel(plugin_for(session).upkeep)
        row(self.panel, parent=self.tool_window.ui_area).setContentsMargins(0, 0, 0, 0)
        self.tool_window.fill_context_menu = lambda menu, x, y: self.panel.fill_menu(menu)
        # Under the Log and the Models panel there is no room for a map, so it takes the other side.
        usual = getattr(session.ui.settings, "default_tool_window_side", "right")
        self.tool_window.manage("right" if usual == "left" else "left")

    @classmethod
    def get_singleton(cls, session: Any) -> Any:
        return get_singleton(session, cls, NAME, display=True)

    def delete(self) -> None:
        self.panel.detach()
        super().delete()
