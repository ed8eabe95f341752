"""The all-atom step: what an engine is asked to do, and which engines there are."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple, Protocol, cast

import numpy as np

from ..amino_acids import CB
from ..errors import DeepaccError
from ..mechanics.kernels import Array
from .restraints import Restraints
from .site import Mask, Site

ENGINES = {
    "tmol": "refinement needs tmol: pip install 'tmol>=0.2,<0.3', or deepacc's 'refine' extra",
    "pyrosetta": "--engine pyrosetta needs PyRosetta, from pyrosetta.org; tmol needs no licence",
}


class Schedule(NamedTuple):
    """Evaluations of the energy in each phase. Repacking follows the first."""

    settling: int
    minimising: int
    dynamics: int = 0
    easing: int = 0  # with stiff bonds, and held only where it is, so that strain goes


@dataclass(frozen=True, eq=False)
class Relaxation:
    """Repack the `flexible` residues, and relax them and the backbone of the `moving` ones."""

    site: Site
    xyz: Array  # (L, 14, 3), complete
    moving: Mask
    flexible: Mask  # includes the moving
    restraints: Restraints
    targets: Array  # (L, 14, 3)
    tethers: Array  # (L, 14): an atom's energy is its tether times its squared distance to target
    familiar: Mask  # residues whose present rotamer deserves a head start
    schedule: Schedule
    seed: int

    @property
    def movable(self) -> Mask:
        """(L, 14): the only atoms that an engine may move."""
        beyond_beta = np.arange(self.xyz.shape[1]) > CB
        allowed = self.moving[:, None] | (self.flexible[:, None] & beyond_beta)
        return allowed & ~np.isnan(self.xyz[..., 0])


class Engine(Protocol):
    """A module named <engine>_engine."""

    def relax(self, job: Relaxation) -> Array: ...

    def energy(self, site: Site, xyz: Array) -> float:
        """Rosetta's energy of the chain alone, without restraints."""


def check_engine(name: str) -> None:
    """Refuse an engine that is unknown or not installed, without the seconds it takes to load."""
    if name not in ENGINES:
        raise DeepaccError(f"no engine named {name!r}: choose {' or '.join(ENGINES)}")
    if find_spec(name) is None:
        raise DeepaccError(ENGINES[name])


def load_engine(name: str) -> Engine:
    check_engine(name)
    try:
        return cast(Engine, import_module(f".{name}_engine", __package__))
    except ImportError as error:
        raise DeepaccError(f"{name} is installed but cannot be loaded: {error}") from error
