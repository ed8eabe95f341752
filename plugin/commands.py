"""The commands and their options. Each viewer registers this one table in its own syntax."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

from deepacc_core.errors import DeepaccError
from deepacc_core.export.formats import FORMATS
from deepacc_core.network.registry import NAMED_MODELS

from .actions import colouring, distances, files, findings, ranking, refinement
from .palettes import PALETTES
from .state.analysis import MAPS
from .tasks import Runner, Steps
from .viewer import Selection

if TYPE_CHECKING:
    from .controller import Controller
    from .state.workspace import Workspace

EFFORTS = ("quick", "thorough", "paper")


class Kind(Enum):
    MODEL = "standard, language, published, or a path to weights"
    INPUT = "a file to read"
    OUTPUT = "a file to write"
    FOLDER = "a folder to write in"
    DENSITY = "an open map, a map file, or none"
    TEXT = "text"
    NUMBER = "a number"
    STRUCTURE = "one structure"
    COUNT = "a whole number from 0"
    FLAG = "true or false"


PATHS = (Kind.MODEL, Kind.INPUT, Kind.OUTPUT, Kind.FOLDER)


class Scope(Enum):
    """What a command acts on when it is given no selection."""

    NOTHING = "takes no selection"
    ALL = "every structure"
    CURRENT = "the structure in the panel"
    REQUIRED = "needs a selection"


class Command(NamedTuple):
    action: Callable[..., Any]
    scope: Scope
    options: Mapping[str, Kind | tuple[str, ...]] = {}

    @property
    def synopsis(self) -> str:
        return (self.action.__doc__ or "").partition("\n")[0]

    def steps(
        self, controller: Controller, selections: Sequence[Selection], options: dict[str, Any]
    ) -> Steps[Any]:
        """The command as a task. No selections at all stand for the command's default."""
        for name, value in options.items():
            if isinstance(kind := self.options[name], tuple) and value not in kind:
                raise DeepaccError(f"there is no {name} {value!r}; choose from {', '.join(kind)}")
            if kind in PATHS and not (kind is Kind.MODEL and value in NAMED_MODELS):
                # The worker does not follow the viewer's `cd`.
                options[name] = os.path.abspath(os.path.expanduser(value))
        workspace = controller.workspace
        if self.scope is Scope.NOTHING:
            outcome = self.action(
                controller.runner if self.action is cancel else workspace, **options
            )
        else:
            outcome = self.action(workspace, selections or self._default(workspace), **options)
        return (yield from outcome) if isinstance(outcome, Generator) else outcome

    def _default(self, workspace: Workspace) -> list[Selection]:
        if self.scope is Scope.REQUIRED:
            raise DeepaccError("this command needs a selection")
        if self.scope is Scope.CURRENT and workspace.current:
            return [Selection(workspace.current)]
        if not (structures := workspace.viewer.structures()):
            raise DeepaccError("no structure is open")
        return [Selection(structure) for structure in structures]


def cancel(runner: Runner) -> None:
    """Stop the running prediction, refinement or ranking."""
    runner.cancel()


# PyMOL takes options by position too, so new ones go last.
_SCORER = {
    "model": Kind.MODEL,
    "distogram": Kind.INPUT,
    "alone": Kind.FLAG,
    "with_confidence": Kind.FLAG,
}
_VALIDATE = {
    "map": Kind.DENSITY,
    "resolution": Kind.NUMBER,
    "columns": Kind.TEXT,
    "folder": Kind.FOLDER,
}
_REFINE: dict[str, Kind | tuple[str, ...]] = {
    "effort": EFFORTS,
    "seed": Kind.COUNT,
    "map": Kind.DENSITY,
    "sequence": Kind.INPUT,
    "alternatives": Kind.COUNT,
}
_RANK = {"file": Kind.OUTPUT, "single": Kind.FLAG, "model": Kind.MODEL}
COMMANDS = {
    "color": Command(colouring.color, Scope.ALL, {"palette": tuple(PALETTES), **_SCORER}),
    "restore": Command(colouring.restore, Scope.ALL),
    "palette": Command(colouring.palette, Scope.NOTHING, {"name": tuple(PALETTES)}),
    "live": Command(colouring.live, Scope.NOTHING, {"on": Kind.FLAG}),
    "score": Command(colouring.score, Scope.CURRENT, _SCORER),
    "map": Command(
        distances.show_map, Scope.CURRENT, {"show": MAPS, "file": Kind.OUTPUT, **_SCORER}
    ),
    "pair": Command(distances.pair, Scope.REQUIRED),
    "worst": Command(distances.worst, Scope.CURRENT, {"count": Kind.COUNT}),
    "compare": Command(distances.compare, Scope.CURRENT, {"reference": Kind.STRUCTURE}),
    "validate": Command(findings.validate, Scope.CURRENT, _VALIDATE),
    "next": Command(findings.next_finding, Scope.CURRENT, {"number": Kind.COUNT}),
    "previous": Command(findings.previous_finding, Scope.CURRENT),
    "refine": Command(refinement.refine, Scope.CURRENT, _REFINE),
    "alternative": Command(refinement.alternative, Scope.NOTHING, {"number": Kind.COUNT}),
    "keep": Command(refinement.keep, Scope.NOTHING),
    "discard": Command(refinement.discard, Scope.NOTHING),
    "cancel": Command(cancel, Scope.NOTHING),
    "rank": Command(ranking.rank, Scope.ALL, _RANK),
    "show": Command(ranking.show, Scope.REQUIRED),
    "export": Command(
        files.export, Scope.CURRENT, {"file": Kind.OUTPUT, "format": (*FORMATS, "npz")}
    ),
    "open": Command(files.open_prediction, Scope.CURRENT, {"file": Kind.INPUT}),
}
