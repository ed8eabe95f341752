"""The `deepacc` commands in ChimeraX's syntax."""

from __future__ import annotations

from typing import Any

from chimerax.atomic import AtomicStructureArg, AtomsArg
from chimerax.core import commands as cli
from chimerax.core.errors import UserError

from deepacc_core.errors import DeepaccError, describe_error

from ..commands import COMMANDS, Kind, Scope
from .plugin import plugin_for

HELP = "help:user/commands/deepacc.html"
_ARGUMENTS = {
    Kind.MODEL: cli.StringArg,
    Kind.INPUT: cli.OpenFileNameArg,
    Kind.OUTPUT: cli.SaveFileNameArg,
    Kind.FOLDER: cli.SaveFolderNameArg,
    Kind.DENSITY: cli.StringArg,
    Kind.TEXT: cli.StringArg,
    Kind.NUMBER: cli.PositiveFloatArg,
    Kind.STRUCTURE: AtomicStructureArg,
    Kind.COUNT: cli.NonNegativeIntArg,
    Kind.FLAG: cli.BoolArg,
}


def register(verb: str, logger: Any) -> None:
    command = COMMANDS[verb]
    options = [
        (name, cli.EnumOf(kind) if isinstance(kind, tuple) else _ARGUMENTS[kind])
        for name, kind in command.options.items()
    ]
    if command.scope is Scope.NOTHING:
        arguments = {"optional": options}
    else:
        atoms = AtomsArg if command.scope is Scope.REQUIRED else cli.Or(AtomsArg, cli.EmptyArg)
        arguments = {"required": [("atoms", atoms)], "keyword": [*options, ("wait", cli.BoolArg)]}

    def function(session: Any, atoms: Any = None, wait: bool = False, **given: Any) -> Any:
        plugin = plugin_for(session)
        wait = wait or not session.ui.is_gui or bool(session.in_script)
        if "reference" in given:
            given["reference"] = plugin.viewer.structure(given["reference"])
        try:
            selections = [] if atoms is None else plugin.viewer.resolve(atoms)
            start = plugin.controller.call if wait else plugin.controller.launch
            return start(verb, selections, **given)
        except (DeepaccError, OSError) as error:
            raise UserError(describe_error(error)) from None

    description = cli.CmdDesc(**arguments, synopsis=command.synopsis, url=f"{HELP}#{verb}")
    cli.register(f"deepacc {verb}", description, function, logger=logger)
