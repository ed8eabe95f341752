"""Refinement guided by predicted errors. Importing this needs numpy alone, as `gaps` does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .protocol import refine
    from .result import Alternative, Refinement, Verdict
    from .rosetta_files import write_restraints
    from .warming import warm_up

__all__ = ["Alternative", "Refinement", "Verdict", "refine", "warm_up", "write_restraints"]
_LAZY = {"refine": "protocol", "warm_up": "warming", "write_restraints": "rosetta_files"}
_LAZY |= dict.fromkeys(["Alternative", "Refinement", "Verdict"], "result")


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
