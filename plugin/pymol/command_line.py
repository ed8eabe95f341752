"""The `deepacc_` commands, for PyMOL's prompt and as `cmd.deepacc_...` in Python."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pymol import CmdException, cmd

from deepacc_core.errors import DeepaccError, describe_error

from ..commands import COMMANDS, PATHS, Command, Kind, Scope
from .viewer import PymolViewer, main_window

if TYPE_CHECKING:
    from .plugin import PymolPlugin

_FLAGS = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}


def register(plugin: PymolPlugin) -> None:
    for verb, command in COMMANDS.items():
        function = _function(plugin, verb, command)
        cmd.extend(function.__name__, function)
        setattr(cmd, function.__name__, function)
        if command.scope is not Scope.NOTHING:
            cmd.auto_arg[0][function.__name__] = cmd.auto_arg[0]["zoom"]


def _function(plugin: PymolPlugin, verb: str, command: Command) -> Callable[..., Any]:
    names = ["selection"] * (command.scope is not Scope.NOTHING) + list(command.options)
    usage = f"deepacc_{verb} {', '.join(f'[{name}]' for name in names)}"

    def run(arguments: tuple[object, ...], keywords: dict[str, object]) -> Any:
        given = dict(zip(names, arguments, strict=False)) | keywords
        if len(given) < len(arguments) + len(keywords) or not given.keys() <= set(names):
            raise DeepaccError(f"usage: {usage}")
        given = {name: value for name, value in given.items() if value not in (None, "")}
        where = given.pop("selection", None)
        selections = [] if where is None else plugin.viewer.resolve(str(where))
        options = {
            name: _convert(plugin.viewer, name, command.options[name], _unquoted(str(value)))
            for name, value in given.items()
        }
        plugin.join_window()
        controller = plugin.controller
        return (controller.launch if _typed_alone() else controller.call)(
            verb, selections, **options
        )

    def function(
        *arguments: object, _self: object = None, quiet: int = 1, **keywords: object
    ) -> Any:
        try:
            return cmd._call_in_gui_thread(lambda: run(arguments, keywords))
        except (DeepaccError, OSError) as error:
            raise CmdException(f"deepacc: {describe_error(error)}") from None

    meanings = {"selection": f"atoms or an object (default: {command.scope.value})"}
    for name, kind in command.options.items():
        meanings[name] = kind.value if isinstance(kind, Kind) else " | ".join(kind)
    lines = "".join(f"\n    {name} = {meanings[name]}" for name in names) or "\n    none"
    function.__name__ = f"deepacc_{verb}"
    function.__doc__ = (
        f"DESCRIPTION\n\n    {command.synopsis}\n\nUSAGE\n\n    {usage}\n\nARGUMENTS\n{lines}\n"
    )
    return function


def _typed_alone() -> bool:
    """Whether the running command is all that the user just typed, so that nothing waits for it."""
    window, parser = main_window(), cmd._parser
    typed = window.lineedit.text().strip() if window else ""
    running = getattr(parser.layer.get(parser.nest), "com2", "")
    return typed.startswith("deepacc_") and typed == running.strip()


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _convert(viewer: PymolViewer, name: str, kind: Kind | tuple[str, ...], text: str) -> object:
    if isinstance(kind, tuple) or kind in (*PATHS, Kind.DENSITY, Kind.TEXT):
        return text
    if kind is Kind.NUMBER and re.fullmatch(r"\d+\.?\d*|\.\d+", text):
        return float(text)
    if kind is Kind.COUNT and text.isdecimal():
        return int(text)
    if kind is Kind.FLAG and text.lower() in _FLAGS:
        return _FLAGS[text.lower()]
    if kind is Kind.STRUCTURE and len(found := viewer.resolve(text)) == 1:
        return found[0].structure
    raise DeepaccError(f"{name} must be {kind.value}, not {text!r}")
