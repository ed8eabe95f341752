"""A chain as the network reads it: named arrays over residues, graph edges and atoms.

Keys that begin with `node_` (L, n) or `edge_` (L, neighbours, n) end with their feature group.
Only `points` and `frames` change when the chain is moved.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..amino_acids import ALPHABET, type_indices
from ..features.atoms import Atoms
from ..features.backbone import Backbone, columns, fade
from ..molecule.protein import beta_carbons

Arrays = dict[str, NDArray[Any]]
Features = dict[str, torch.Tensor]

NODE_WIDTHS = {
    "distances": 22, "angles": 28, "secondary": 12, "atoms": 40, "sequence": 33, "fit": 101,
}  # fmt: skip
EDGE_WIDTHS = {"distances": 18, "angles": 18, "secondary": 4, "atoms": 8}
ATOM_WIDTH = 50

# Kyte and Doolittle's hydropathy, charge, and side-chain heavy atoms, in ALPHABET's order.
_PROPERTIES = np.array(
    [
        [1.8, 2.5, -3.5, -3.5, 2.8, -0.4, -3.2, 4.5, -3.9, 3.8, 1.9, -3.5, -1.6, -3.5, -4.5, -0.8,
         -0.7, 4.2, -0.9, -1.3, 0],
        [3 * ((code in "KR") - (code in "DE")) for code in ALPHABET + "X"],
        [1, 2, 4, 5, 7, 0, 6, 4, 5, 4, 4, 4, 3, 5, 7, 2, 3, 3, 10, 8, 4],
    ],
    np.float32,
).T / 3 - [0, 0, 4 / 3]  # fmt: skip


def _sequence_features(types: NDArray[np.int64], backbone: Backbone) -> NDArray[np.float32]:
    own = _PROPERTIES[types]
    near, around = (fade(backbone.distance, r - 2, r + 2) @ own / (r - 5) for r in (7, 11))
    return columns(np.eye(len(_PROPERTIES))[types] * 2, own, near, around, own * near)


def chain_arrays(sequence: str, xyz: NDArray[np.float32]) -> Arrays:
    """Everything that follows from coordinates and residue types."""
    xyz = (xyz - xyz[:, 1].mean(0, dtype=np.float64)).astype(np.float32)
    types, backbone = type_indices(sequence), Backbone(xyz)
    atoms, covariance = Atoms(types, xyz, backbone), backbone.elastic_covariance()
    arrays: Arrays = {
        "types": types,
        "position": backbone.position,
        "points": beta_carbons(xyz),
        "frames": backbone.frames,
        "covariance": covariance,
        "region": backbone.region(),
        "neighbours": backbone.neighbours,
        "envelope": backbone.envelope,
        "atom_kind": atoms.kind,
        "atom_residue": atoms.residue,
        "atom_environment": atoms.environments(),
        "node_atoms": atoms.conformations(),
        "edge_atoms": atoms.contacts(),
        "node_sequence": _sequence_features(types, backbone),
    }
    arrays["node_distances"], arrays["edge_distances"] = backbone.distance_features(covariance)
    arrays["node_angles"], arrays["edge_angles"] = backbone.angle_features()
    arrays["node_secondary"], arrays["edge_secondary"] = backbone.secondary_structure_features()
    return arrays


def as_tensors(arrays: Mapping[str, Any], device: torch.device | str = "cpu") -> Features:
    tensors = {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}
    return {
        name: tensor.float() if tensor.is_floating_point() else tensor.long()
        for name, tensor in tensors.items()
    }
