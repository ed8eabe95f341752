"""Entries on the viewport's right-click menus and on the C and A buttons."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from pymol import cmd, menu

from deepacc_core.errors import DeepaccError

if TYPE_CHECKING:
    from .plugin import PymolPlugin

_COLOUR = [("Colour by accuracy", "color"), ("Restore colours", "restore")]
_MAP = ("Error map", "map")
_FOR_OBJECT = [*_COLOUR, _MAP, ("Validate", "validate"), ("Refine unreliable regions", "refine")]
_FOR_SELECTION = [*_COLOUR, _MAP, ("Refine selection", "refine")]
# For each menu: its entries, and what they act on, given the arguments of PyMOL's function.
_MENUS: dict[str, tuple[list[tuple[str, str]], Callable[..., str]]] = {
    "pick_menu": (_FOR_OBJECT, lambda title, atom: f"byobject ({atom})"),
    "pick_sele": (_FOR_SELECTION, lambda selection, title: selection),
    "main_menu": ([*_COLOUR, _MAP, ("Rank models", "rank")], lambda *position: "enabled"),
    "mol_color": (_COLOUR, lambda selection: selection),
    "mol_action": (_FOR_OBJECT, lambda name: name),
    "sele_action": (_FOR_SELECTION, lambda selection: selection),
}
_SEPARATOR = [0, "", ""]


def register(plugin: PymolPlugin) -> None:
    # A menu's action is run as code, so it holds a token and never the user's own text.
    tokens: dict[tuple[str, str], str] = {}

    def choose(token: str) -> None:
        for verb, expression in [entry for entry, known in tokens.items() if known == token]:
            plugin.join_window()
            try:
                plugin.controller.click(verb, plugin.viewer.resolve(expression))
            except DeepaccError as error:
                plugin.viewer.warn(str(error))

    def extend(name: str, entries: list[tuple[str, str]], target: Callable[..., str]) -> None:
        original = getattr(menu, name)

        @wraps(original)
        def extended(self_cmd: object, *arguments: object) -> list[Any]:
            title, *rest = original(self_cmd, *arguments)
            rows = []
            for label, verb in entries:
                token = tokens.setdefault((verb, target(*arguments)), uuid.uuid4().hex[:8])
                rows.append([1, label, f"cmd.deepacc_menu('{token}')"])
            return [title, *rows, _SEPARATOR, *rest]

        setattr(menu, name, extended)

    cmd.deepacc_menu = choose
    for name, (entries, target) in _MENUS.items():
        extend(name, entries, target)
