"""What the ranker reads, in groups. Each module has NAMES and `features`, in that order."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

BASE = ("network", "geometry")
EXTRAS = ("maps", "images", "energy")
GROUPS = (*BASE, *EXTRAS, "pool")


def module_of(group: str) -> ModuleType:
    return import_module(f".{group}", __name__)


def names_of(group: str) -> tuple[str, ...]:
    return tuple(module_of(group).NAMES)
