"""A structure as the network reads it: named arrays over residues, graph edges and atoms.

Keys that begin with `node_` (L, n) or `edge_` (L, neighbours, n) end with their feature group.
Only `points` and `frames` change when the structure is moved.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import ATOM_COUNTS, CHARGES, HYDROPATHY
from .atoms import HeavyAtoms
from .backbone import angle_features, distance_features, secondary_structure_features
from .columns import Arrays, columns, fade
from .confidence import confidence_features
from .graph import Graph
from .inputs import NetworkInput
from .surroundings import surroundings_features

NODE_WIDTHS = {
    "distances": 22, "angles": 28, "secondary": 12, "atoms": 40, "sequence": 33, "fit": 101,
    "surroundings": 22, "confidence": 8,
}  # fmt: skip
EDGE_WIDTHS = {"distances": 18, "angles": 18, "secondary": 4, "atoms": 8, "surroundings": 1}
ATOM_WIDTH, FOREIGN_ATOM_WIDTH = 50, 4

_PROPERTIES = columns(HYDROPATHY / 3, CHARGES, (ATOM_COUNTS - 8) / 3)
_PROPERTIES[-1] = 0  # of an unknown residue


def _sequence_features(types: NDArray[np.int64], graph: Graph) -> NDArray[np.float32]:
    own = _PROPERTIES[types]
    near, around = (
        graph.weighted_sum(fade(graph.distance, r - 2, r + 2), own) / (r - 5) for r in (7, 11)
    )
    return columns(np.eye(len(_PROPERTIES))[types] * 2, own, near, around, own * near)


def graph_arrays(structure: NetworkInput, graph: Graph) -> Arrays:
    """Where the residues are, and which hear each other."""
    return {
        "types": structure.types,
        "chains": structure.chains,
        "position": graph.position,
        "points": structure.points,
        "frames": graph.frames,
        "neighbours": graph.neighbours,
        "envelope": graph.envelope,
        "stretches": graph.stretches(),
        **graph.region_blocks(),
    }


def backbone_arrays(structure: NetworkInput, graph: Graph) -> Arrays:
    """What follows from the backbone and its surroundings, and the types that they are to suit."""
    arrays = graph_arrays(structure, graph)
    for group, features in {
        "distances": distance_features(graph),
        "angles": angle_features(graph),
        "secondary": secondary_structure_features(graph),
        "surroundings": surroundings_features(graph, structure.foreign),
    }.items():
        arrays[f"node_{group}"], arrays[f"edge_{group}"] = features
    return arrays


def structure_arrays(structure: NetworkInput, graph: Graph) -> Arrays:
    """Everything that follows from coordinates, residue types and the maker's confidence."""
    atoms = HeavyAtoms(structure, graph)
    return backbone_arrays(structure, graph) | {
        **atoms.arrays(),
        "node_atoms": atoms.conformations(),
        "node_sequence": _sequence_features(structure.types, graph),
        "node_confidence": confidence_features(structure.confidence, graph),
    }
