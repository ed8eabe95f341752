"""The statistics that refinement draws on. `training.tables` derives them."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..mechanics.force_field import DISTANCES, ForceField
from ..mechanics.kernels import Array
from ..mechanics.statistics import Statistics

TABLES_FILE = Path(__file__).with_name("tables.npz")
FORMAT_VERSION = 2

# The classes of `Tables.background`.
QUALITY_EDGES = np.array([0.5, 0.65, 0.8])
SEPARATION_EDGES = np.array([5, 8, 13, 24])
DISTANCE_EDGES = np.array([6, 8, 10, 12, 15, 20, 26, 32])


class TorsionStates(NamedTuple):
    """A hidden Markov model of the backbone, whose states are patches of phi, psi and omega."""

    means: Array  # (states, 3), in radians; omega is the one that follows the residue
    spreads: Array  # (states, 3)
    transitions: Array  # (states, states): from a residue's state to the next one's
    emissions: Array  # (3, 21, states): how likely the previous, own and next residue type are


class ContactEnergies(NamedTuple):
    """A force field fitted to crystal structures, in units of their apparent kT."""

    curves: Array  # (kind, kind, steps): at `force_field.DISTANCES`
    hydrogen_bonds: Array  # (kind, kind)


class Tables(NamedTuple):
    torsions: TorsionStates
    rotamers: Statistics
    background: Array  # (quality, separation, distance, 15): how often each error occurs
    contacts: ContactEnergies


def save_tables(found: Tables, path: Path) -> None:
    arrays: dict[str, Any] = found.torsions._asdict() | found.rotamers._asdict()
    arrays |= found.contacts._asdict() | {"background": found.background}
    for name, array in arrays.items():
        arrays[name] = array.astype(np.float32) if array.dtype == np.float64 else array
    np.savez_compressed(path, format_version=FORMAT_VERSION, **arrays)


@cache
def tables() -> Tables:
    with np.load(TABLES_FILE) as file:
        arrays = {
            name: array.astype(np.float64) if array.dtype == np.float32 else array
            for name, array in file.items()
        }
    return Tables(
        TorsionStates(*(arrays[name] for name in TorsionStates._fields)),
        Statistics(*(arrays[name] for name in Statistics._fields)),
        arrays["background"],
        ContactEnergies(*(arrays[name] for name in ContactEnergies._fields)),
    )


@cache
def force_field(tolerance: float) -> ForceField:
    """The fitted force field, with its walls moved in by `tolerance` Å for atoms placed roughly."""
    curves, hydrogen_bonds = tables().contacts
    further = np.apply_along_axis(
        lambda y: np.interp(DISTANCES + tolerance, DISTANCES, y), 2, curves
    )
    return ForceField.from_curves(np.minimum(curves, further), hydrogen_bonds)
