"""Refinement guided by predicted errors. Importing this needs numpy alone, as `regions` does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .protocol import Refinement, refine
    from .rosetta_files import write_restraints

__all__ = ["Refinement", "refine", "write_restraints"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = ".rosetta_files" if name == "write_restraints" else ".protocol"
    return getattr(import_module(module, __name__), name)
