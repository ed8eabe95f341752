"""What ChimeraX calls for the commands, tool, toolbar and menu that bundle_info.xml declares."""

from __future__ import annotations

from typing import Any, NamedTuple

from chimerax.core.commands import run
from chimerax.core.toolshed import BundleAPI


class MenuEntry(NamedTuple):
    """An entry on the menu that a Ctrl+double-click on selected atoms opens."""

    text: str
    command: str
    dangerous: bool = False

    def label(self, session: Any, event: Any) -> str:
        return self.text

    def criteria(self, session: Any, event: Any) -> bool:
        from chimerax.atomic import selected_atoms

        return len(selected_atoms(session)) > 0

    def callback(self, session: Any, event: Any) -> None:
        from chimerax.atomic import selected_atoms

        models = selected_atoms(session).unique_structures
        run(session, self.command.format(models=" ".join(f"#{each.id_string}" for each in models)))


MENU_ENTRIES = (
    MenuEntry("Colour by Accuracy", "deepacc color {models}"),
    MenuEntry("Error Map", "deepacc map {models}"),
    MenuEntry("Validate", "deepacc validate {models}"),
    MenuEntry("Refine Selection", "deepacc refine sel"),
    MenuEntry("Restore Colours", "deepacc restore {models}"),
)


class Bundle(BundleAPI):
    api_version = 1

    @staticmethod
    def initialize(session: Any, bundle_info: Any) -> None:
        if session.ui.is_gui:
            from chimerax.mouse_modes import SelectMouseMode

            for entry in MENU_ENTRIES:
                SelectMouseMode.register_menu_entry(entry)

    @staticmethod
    def finish(session: Any, bundle_info: Any) -> None:
        if hasattr(session, "deepacc"):
            session.deepacc.controller.runner.worker.stop()

    @staticmethod
    def register_command(bundle_info: Any, command_info: Any, logger: Any) -> None:
        from .command_line import register

        register(command_info.name.removeprefix("deepacc "), logger)

    @staticmethod
    def start_tool(session: Any, bundle_info: Any, tool_info: Any) -> Any:
        from .tool import Tool

        return Tool.get_singleton(session)

    @staticmethod
    def run_provider(session: Any, name: str, manager: Any, **_: object) -> None:
        """A toolbar button's name is its command. It acts on any selected atoms."""
        from chimerax.atomic import selected_atoms

        where = " sel" if len(selected_atoms(session)) else ""
        run(session, f"deepacc {name}{where}")

    @staticmethod
    def get_class(name: str) -> Any:
        from .plugin import Plugin
        from .tool import Tool

        return {"Plugin": Plugin, "Tool": Tool}.get(name)
