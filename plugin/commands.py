"""The commands and their options. Each viewer registers this one table in its own syntax."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

from deepacc_core.errors import DeepaccError
from deepacc_core.export.formats import FORMATS
from deepacc_core.network.registry import NAMED_MODELS

from . import actions
from .analysis import MAPS
from .palettes import PALETTES
from .tasks import Steps
from .viewer import Selection

if TYPE_CHECKING:
    from .controller import Controller

EFFORTS = ("quick", "thorough", "paper")


class Kind(Enum):
    MODEL = "standard, language, published, or a path to weights"
    INPUT = "a file to read"
    OUTPUT = "a file to write"
    STRUCTURE = "one structure"
    COUNT = "a whole number from 0"
    FLAG = "true or false"


PATHS = (Kind.MODEL, Kind.INPUT, Kind.OUTPUT)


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
        if self.scope is Scope.NOTHING:
            outcome = self.action(controller, **options)
        else:
            outcome = self.action(controller, selections or self._default(controller), **options)
        return (yield from outcome) if isinstance(outcome, Generator) else outcome

    def _default(self, controller: Controller) -> list[Selection]:
        if self.scope is Scope.REQUIRED:
            raise DeepaccError("this command needs a selection")
        if self.scope is Scope.CURRENT and controller.current:
            return [Selection(controller.current)]
        if not (structures := controller.viewer.structures()):
            raise DeepaccError("no structure is open")
        return [Selection(structure) for structure in structures]


_SOURCE = {"model": Kind.MODEL, "distogram": Kind.INPUT}
COMMANDS = {
    "color": Command(actions.color, Scope.ALL, {"palette": tuple(PALETTES), **_SOURCE}),
    "restore": Command(actions.restore, Scope.ALL),
    "palette": Command(actions.palette, Scope.NOTHING, {"name": tuple(PALETTES)}),
    "map": Command(actions.show_map, Scope.CURRENT, {"show": MAPS, "file": Kind.OUTPUT, **_SOURCE}),
    "pair": Command(actions.pair, Scope.REQUIRED),
    "worst": Command(actions.worst, Scope.CURRENT, {"count": Kind.COUNT}),
    "compare": Command(actions.compare, Scope.CURRENT, {"reference": Kind.STRUCTURE}),
    "refine": Command(actions.refine, Scope.CURRENT, {"effort": EFFORTS, "seed": Kind.COUNT}),
    "keep": Command(actions.keep, Scope.NOTHING),
    "discard": Command(actions.discard, Scope.NOTHING),
    "cancel": Command(actions.cancel, Scope.NOTHING),
    "rank": Command(
        actions.rank, Scope.ALL, {"file": Kind.OUTPUT, "single": Kind.FLAG, "model": Kind.MODEL}
    ),
    "show": Command(actions.show, Scope.REQUIRED),
    "export": Command(
        actions.export, Scope.CURRENT, {"file": Kind.OUTPUT, "format": (*FORMATS, "npz")}
    ),
    "open": Command(actions.open_prediction, Scope.CURRENT, {"file": Kind.INPUT}),
}
