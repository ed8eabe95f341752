"""Features of pairs of residues: those between chains, and the rectangles of a map."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..comparison.lddt import distances
from ..molecule.geometry import Floats
from ..molecule.neighbours import pairs_within
from ..prediction.estogram import LDDT_RADIUS
from .columns import Arrays, fade

SIDE_ARRAYS = ("points", "position", "chains")  # what a map reads of each residue as it is
TOUCHING = 8.0  # Å between Cβ atoms, as in CASP
FORCE_REACH, FORCE_STRETCH = 14.0, 10  # Å between Cβ atoms; residues on each side


def interface_arrays(points: Floats, chains: NDArray[np.int64]) -> Arrays:
    """The pairs between chains that lDDT counts in the model, and the interfaces that they make.

    `interface_chains` is (interfaces, 2), and `pair_interface` indexes it. `own_partners` (L)
    counts each residue's partners within its chain.
    """
    i, j, apart = map(np.concatenate, zip(*pairs_within(points, LDDT_RADIUS), strict=True))
    across, count = chains[i] != chains[j], chains[-1] + 1
    first, second, distance = i[across], j[across], apart[across]
    keys, interface = np.unique(chains[first] * count + chains[second], return_inverse=True)
    return {
        "own_partners": np.bincount(np.r_[i[~across], j[~across]], minlength=len(points)),
        "pair_first": first,
        "pair_second": second,
        "pair_interface": interface,
        "interface_chains": np.column_stack(np.divmod(keys, count)),
        "interface_contacts": np.bincount(interface, distance < TOUCHING, len(keys)).astype("f"),
    }


def force_arrays(points: Floats) -> Arrays:
    """The pairs, each way round, that the corrector lets push or pull; and who moves with whom.

    `force_stretches` (L, n) holds L past either end.
    """
    i, j, _ = map(np.concatenate, zip(*pairs_within(points, FORCE_REACH), strict=True))
    size = len(points)
    along = np.arange(size)[:, None] + np.arange(-FORCE_STRETCH, FORCE_STRETCH + 1)
    along[(along < 0) | (along >= size)] = size
    return {"force_on": np.r_[i, j], "force_from": np.r_[j, i], "force_stretches": along}


def elastic_covariance(beta: Floats) -> NDArray[np.float32]:
    """(L, L): how one chain's residues move together if contacts are springs (a Gaussian network).

    It depends on the whole chain, so only maps read it.
    """
    springs = fade(distances(beta).astype(np.float64), 5, 10) ** 2
    np.fill_diagonal(springs, 0)
    stiffness = np.diag(springs.sum(1) + 0.003) - springs
    # Adding a constant stiffens only the motion of the whole chain, which is of no interest.
    return np.linalg.inv(stiffness + 1).astype(np.float32)


def rectangle_arrays(
    side: str, arrays: Mapping[str, Any], residues: Any, mobility: Any
) -> dict[str, Any]:
    """One side of a map: `<side>_<name>` for these residues, from numpy's or torch's arrays."""
    named = {**arrays, "mobility": mobility}
    return {f"{side}_{name}": array[residues] for name, array in named.items()}
