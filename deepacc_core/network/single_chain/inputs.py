"""One chain by itself, with the features that span all of it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ...amino_acids import CA
from ...features.arrays import structure_arrays
from ...features.columns import Arrays, fade
from ...features.graph import STRETCH, Graph
from ...features.inputs import chain_input
from ...features.pairs import elastic_covariance
from ...molecule.geometry import length
from ...molecule.protein import beta_carbons

GROUPS = ("distances", "angles", "secondary", "atoms", "sequence", "fit")
# Where the whole chain's features stand among the residues' distances and angles.
_WIDE_COUNT, _MOBILITY, _STRAIN, _RADIAL, _LENGTH, _GYRATION = 4, 11, 12, 13, 20, 21
_WIDE_CROWDING = [23, 24, 25, 27]


def chain_arrays(sequence: str, xyz: NDArray[np.float32]) -> Arrays:
    """As `structure_arrays` for one chain by itself, with its elastic `covariance` (L, L)."""
    size, xyz = len(xyz), (xyz - xyz[:, CA].mean(0, dtype=np.float64)).astype(np.float32)
    structure = chain_input(sequence, xyz)
    graph = Graph(xyz, structure.chains)
    arrays = structure_arrays(structure, graph)
    distance, covariance = cdist(graph.beta, graph.beta), elastic_covariance(graph.beta)
    np.fill_diagonal(distance, 1e3)

    mobility, shell = np.diag(covariance), fade(distance, 13.5, 16.5)
    strain = (shell * (mobility[:, None] + mobility - 2 * covariance)).sum(1) / (shell.sum(1) + 0.1)
    region = np.zeros(distance.shape, np.float32)
    np.put_along_axis(region, graph.partners, graph.region, 1)
    radial = length(graph.beta - graph.beta.mean(0))
    gyration = np.sqrt(np.mean(radial**2)) + 1
    for column, values in {
        _WIDE_COUNT: fade(distance, 18.5, 21.5).sum(1) / 40 - 2,
        _MOBILITY: np.log(mobility + 0.02) + 1,
        _STRAIN: np.log(strain + 0.02) + 1,
        _RADIAL: np.minimum(radial / gyration, 3) * 2 - 2,
        _LENGTH: np.log(np.clip(size, 30, 600) / 180),
        _GYRATION: np.clip(4 * np.log(gyration / (2.4 * size**0.38)), -3, 3),
    }.items():
        arrays["node_distances"][:, column] = values
    near = fade(distance, 15, 21)
    count = near.sum(1, keepdims=True)
    crowding = graph.local(((near @ graph.beta - count * graph.beta) / (count + 1) / 4.5)[:, None])
    arrays["node_angles"][:, _WIDE_CROWDING] = np.hstack([crowding[:, 0], length(crowding)])

    places = np.arange(size)[:, None] + np.arange(-STRETCH, STRETCH + 1)
    return arrays | {
        "points": beta_carbons(xyz),
        "covariance": covariance,
        "stretches": np.where((places >= 0) & (places < size), places, size),
        "region_members": np.arange(size)[None],
        "region_weights": region[None],
        "wide_weights": np.full((1, size, size), 1 / size, np.float32),
    }
