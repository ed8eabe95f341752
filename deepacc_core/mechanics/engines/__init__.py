"""The all-atom step in Rosetta's energy: what an engine is asked to do, and which there are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple, Protocol, cast

import numpy as np

from ...amino_acids import ATOM_SLOTS, CB, HAS_SLOT, type_indices
from ...errors import DeepaccError
from ..kernels import Array
from ..potentials import Potential
from ..restraints import NO_RESTRAINTS, Restraints

ENGINES = {
    "tmol": "refinement needs tmol: pip install 'tmol>=0.2,<0.3', or deepacc's 'refine' extra",
    "pyrosetta": "--engine pyrosetta needs PyRosetta, from pyrosetta.org; tmol needs no licence",
}


class Topology(NamedTuple):
    """A chain of standard residues. `bonded[i]` joins i - 1 and i; at an end it is a terminus."""

    sequence: str
    bonded: Array  # (L + 1)
    disulfides: Array  # (n, 2)


class Schedule(NamedTuple):
    """Evaluations of the energy in each phase. Repacking, if any, follows the first."""

    settling: int
    minimising: int
    dynamics: int = 0
    easing: int = 0  # with stiff bonds, and held only where it is, so that strain goes
    repack: bool = True


@dataclass(frozen=True, eq=False, kw_only=True)
class Relaxation:
    """Repack the `flexible` residues, and relax them and the backbone of the `moving` ones."""

    topology: Topology
    moving: Array
    flexible: Array  # includes the moving
    schedule: Schedule
    tethers: Array  # (L, 14): an atom's energy is its tether times its squared distance to target
    targets: Array | None = None  # (L, 14, 3); by default, where each start is
    familiar: Array | None = None  # residues whose present rotamer deserves a head start
    restraints: Restraints = NO_RESTRAINTS
    potentials: Sequence[Potential] = ()  # of other molecules, and of a map
    bonding: float = 1.0  # times the usual stiffness of bonds and angles
    seed: int = 0

    @property
    def movable(self) -> Array:
        """(L, 14): the only atoms that an engine may move."""
        beyond_beta = np.arange(ATOM_SLOTS) > CB
        allowed = self.moving[:, None] | (self.flexible[:, None] & beyond_beta)
        return allowed & HAS_SLOT[type_indices(self.topology.sequence)]


class Relaxed(NamedTuple):
    """Atoms (L, 14, 3), and Rosetta's energy with the potentials', but no tether's or restraint's.

    Energies compare only among the results of one call.
    """

    xyz: Array
    energy: float


class Engine(Protocol):
    """A module named <engine>_engine."""

    def load(self) -> None:
        """Read the engine's tables, which the first relaxation otherwise waits for."""

    def relax(self, job: Relaxation, starts: Sequence[Array]) -> Iterator[Relaxed]:
        """Relax each conformation (L, 14, 3) in turn. A residue has all its atoms, or none."""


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
