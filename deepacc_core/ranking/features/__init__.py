"""What the rankers read, in groups.

Each module has `features` and their NAMES. A feature is better when high, unless the module lists
it under WORSE_WHEN_HIGH or UNDIRECTED. A group's names never change: ranker files depend on them.
"""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

BASE = ("scores",)  # rankers of format 1 read "network" and "geometry" instead
MAP_GROUPS = ("maps", "images")
EXTRAS = (*MAP_GROUPS, "energy")
FILE_GROUPS = ("network", "geometry", *EXTRAS)  # those that need all of a model's atoms
INTERFACE_GROUPS = ("interface", "interface_pool")
GROUPS = (*BASE, *FILE_GROUPS, "pool", *INTERFACE_GROUPS)


def module_of(group: str) -> ModuleType:
    return import_module(f".{group}", __name__)


def names_of(group: str) -> tuple[str, ...]:
    return tuple(module_of(group).NAMES)


def directions_of(group: str) -> list[int]:
    """For each feature: 1 if more is better, -1 if it is worse, 0 if it may be either."""
    module = module_of(group)
    worse, either = (getattr(module, kind, ()) for kind in ("WORSE_WHEN_HIGH", "UNDIRECTED"))
    return [-1 if name in worse else 0 if name in either else 1 for name in module.NAMES]
