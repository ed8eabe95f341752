"""What sound structures look like. `training.validation.counting` derives the file."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import Floats

REFERENCE_FILE = Path(__file__).with_name("reference.npz")

Indices = NDArray[np.int64]


class Reference(NamedTuple):
    """Tables whose first axis, where it is 21 long, is the residue type.

    Bonds and angles name slots of a residue; 14 and 15 are the next residue's N and CA. Rows past
    a type's last term have NaN for their mean.
    """

    bond_slots: Indices  # (21, terms, 2)
    bond_lengths: Floats  # (21, terms, 2): mean and standard deviation, in Å
    angle_slots: Indices  # (21, terms, 3)
    angle_sizes: Floats  # (21, terms, 2): the same, in degrees
    bonds_apart: Indices  # (21, 14, 14)
    ramachandran: Floats  # (6, 180, 180): the share of residues in emptier places
    chi_log_density: Floats  # (21, 3, bins, bins): of χ1 and χ2; of χ3 given χ2; of χ4 given χ3
    chi_quantiles: Floats  # (21, len(CHI_LEVELS)): of the sum of those
    rotamer_types: Indices  # (rotamers), ascending
    rotamer_xyz: Floats  # (rotamers, 14, 3), in the residue's frame; NaN for absent atoms


CHI_LEVELS = np.geomspace(1e-4, 1, 33)


@cache
def reference() -> Reference:
    return Reference(**load_arrays(REFERENCE_FILE))


def load_arrays(path: Path) -> dict[str, Any]:
    """An npz file's arrays, widened from the small types that they are stored in."""
    with np.load(path) as file:
        return {
            name: array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
            for name, array in file.items()
        }


def periodic_lookup(tables: Floats, which: Indices, first: Floats, second: Floats) -> Floats:
    """Interpolate `tables[which]` at two torsions in radians; NaN where either is NaN.

    Each table is square, and its cells' centres start half a cell above -180°.
    """
    bins = tables.shape[-1]
    at = (np.stack([first, second]) + np.pi) * (bins / (2 * np.pi)) - 0.5
    low = np.floor(np.nan_to_num(at)).astype(np.int64)
    shares = 1 - (at - low), at - low
    total = np.zeros(first.shape)
    for down, across in ((0, 0), (0, 1), (1, 0), (1, 1)):
        corner = tables[which, (low[0] + down) % bins, (low[1] + across) % bins]
        total += shares[down][0] * shares[across][1] * corner
    return total
