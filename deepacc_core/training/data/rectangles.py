"""The pieces of map that a batch is trained on."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...comparison.lddt import distances
from ...features.columns import Arrays
from ...features.graph import Graph
from ...features.inputs import NetworkInput
from ...features.pairs import elastic_covariance
from ...prediction.estogram import LDDT_RADIUS

RECTANGLE = (40, 64)  # rows and columns
CONTACT_SHARE = 0.65  # of the pieces are centred on a contact


def rectangle_labels(
    structure: NetworkInput, graph: Graph, labels: Arrays, count: int, random: np.random.Generator
) -> Arrays:
    """Pieces of map, of pairs of chains that are long enough to fill one; perhaps none."""
    parts = structure.chain_slices
    lengths = np.array([part.stop - part.start for part in parts])
    chain = np.repeat(np.arange(len(parts)), lengths)
    points, truth, example = labels["model_points"], labels["true_points"], labels["example"]
    usable = ~np.isnan(truth[:, 0]) & (lengths[chain] >= max(RECTANGLE))
    if not usable.any():
        return {}
    # Errors are where a map has something to say.
    odds = usable * (1.15 - np.nan_to_num(labels["lddt"], nan=1)) / np.bincount(example)[example]
    covariances: dict[int, NDArray[np.float32]] = {}
    mobility, pieces = np.zeros(len(structure), np.float32), []
    for row in random.choice(len(odds), count, p=odds / odds.sum()):
        partners = usable & (example == example[row])
        if random.random() < CONTACT_SHARE:
            partners &= distances(points[row, None], points)[0] < LDDT_RADIUS
        centres = row, random.choice(np.flatnonzero(partners))
        rows, columns = (
            _window(int(centre), width, parts[chain[centre]], random)
            for centre, width in zip(centres, RECTANGLE, strict=True)
        )
        first, second = chain[list(centres)].tolist()
        for index in {first, second} - covariances.keys():
            covariances[index] = elastic_covariance(graph.beta[parts[index]])
            mobility[parts[index]] = covariances[index].diagonal()
        start, covariance = parts[first].start, np.zeros(RECTANGLE, np.float32)
        if first == second:
            covariance = covariances[first][np.ix_(rows - start, columns - start)]
        true = distances(truth[rows], truth[columns])
        true[rows[:, None] == columns] = np.nan
        pieces.append((rows, columns, covariance, distances(points[rows], points[columns]), true))
    names = "rows", "columns", "covariance", "distance", "true_distance"
    stacked = {f"map_{name}": np.stack(each) for name, *each in zip(names, *pieces, strict=True)}
    return stacked | {"mobility": mobility}


def _window(
    centre: int, width: int, chain: slice, random: np.random.Generator
) -> NDArray[np.int64]:
    start = np.clip(centre - random.integers(width), chain.start, chain.stop - width)
    return start + np.arange(width)
