"""Examples side by side as one structure, with their features and labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...comparison.lddt import distances, interface_lddt, pair_credit
from ...features.arrays import backbone_arrays, structure_arrays
from ...features.columns import Arrays
from ...features.graph import Graph
from ...features.inputs import NetworkInput, side_by_side
from ...features.pairs import elastic_covariance, interface_arrays
from ...molecule.protein import consecutive_slices
from ...prediction.estogram import LDDT_RADIUS
from .cropping import cropped
from .labels import residue_labels
from .misbuilding import misbuilt
from .prepared import PreparedData
from .sampling import Example
from .variation import as_users_have_it, with_parts_removed, without_confidence

RECTANGLE = (40, 64)  # rows and columns of the pieces of map that are trained on
CONTACT_SHARE = 0.65  # of those pieces are centred on a contact
MISBUILT_SHARE = 0.5  # of the experimental structures


class ChainSource(NamedTuple):
    """The whole sequence of a batch's chain, and the places in it that the batch has."""

    sequence: str
    places: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Batch:
    """`labels["example"]` says which example each residue is of."""

    arrays: Arrays
    labels: Arrays
    sources: list[ChainSource]


def training_batch(
    data: PreparedData, examples: Sequence[Example], rectangles: int, random: np.random.Generator
) -> Batch:
    """The examples, cut down and varied, with that many pieces of their maps."""
    structures, labels, sources = [], [], []
    for example in examples:
        whole = with_parts_removed(data.labelled(example), random)
        labelled, kept, trust = cropped(whole, random)
        rows = np.flatnonzero(kept)
        if example.model == example.target.native and random.random() < MISBUILT_SHARE:
            labelled, order = misbuilt(labelled, trust, random)
            rows = rows[order]
        labels.append(residue_labels(labelled, trust, random))
        structure = labelled.structure
        if example.target.native is None:  # its confidence is its label
            structure = without_confidence(structure)
        structures.append(as_users_have_it(structure, random))
        sources += _sources(whole.structure, rows)
    return _batch(structures, labels, sources, rectangles, random)


def plain_batch(
    data: PreparedData, examples: Sequence[Example], rectangles: int = 0, confidence: bool = False
) -> Batch:
    """The examples as they are, to be measured."""
    structures, labels, sources = [], [], []
    for labelled in map(data.labelled, examples):
        structure = labelled.structure
        labels.append(residue_labels(labelled, np.ones(len(structure), np.float32), None))
        structures.append(structure if confidence else without_confidence(structure))
        sources += _sources(structure, np.arange(len(structure)))
    return _batch(structures, labels, sources, rectangles, np.random.default_rng(0))


def backbone_batch(
    data: PreparedData, examples: Sequence[Example], random: np.random.Generator
) -> Batch:
    """What the sequence fit reads of the examples, and each residue's `weight`."""
    crops = [cropped(with_parts_removed(data.labelled(each), random), random) for each in examples]
    structure = side_by_side([labelled.structure for labelled, _, _ in crops])
    arrays = backbone_arrays(structure, Graph(structure.xyz, structure.chains))
    return Batch(arrays, {"weight": np.concatenate([trust for _, _, trust in crops])}, [])


def _sources(structure: NetworkInput, rows: NDArray[np.int64]) -> list[ChainSource]:
    return [
        ChainSource(structure.take(part).sequence, own - part.start)
        for part in structure.chain_slices
        if len(own := rows[(rows >= part.start) & (rows < part.stop)])
    ]


def _batch(
    structures: list[NetworkInput],
    labelled: list[Arrays],
    sources: list[ChainSource],
    rectangles: int,
    random: np.random.Generator,
) -> Batch:
    structure, sizes = side_by_side(structures), [len(each) for each in structures]
    graph = Graph(structure.xyz, structure.chains)
    arrays = structure_arrays(structure, graph)
    arrays |= interface_arrays(arrays["points"], structure.chains)
    labels = {name: np.concatenate([each[name] for each in labelled]) for name in labelled[0]}
    labels["example"] = np.repeat(np.arange(len(sizes)), sizes)
    labels |= _interface_labels(arrays, labels, sizes)
    arrays["beta"] = graph.beta
    if rectangles:
        labels |= _rectangles(structure, graph, labels, rectangles, random)
    return Batch(arrays, labels, sources)


def _interface_labels(arrays: Arrays, labels: Arrays, sizes: list[int]) -> Arrays:
    points, truth, chains = labels["model_points"], labels["true_points"], arrays["chains"]
    true: dict[tuple[int, int], float] = {}
    for part in consecutive_slices(sizes):
        if chains[part.start] != chains[part.stop - 1]:
            true |= interface_lddt(points[part], truth[part], chains[part]).by_chains
    pairs = np.stack([arrays["pair_first"], arrays["pair_second"]])
    known = ~np.isnan(truth[pairs, 0]).any(0)
    return {
        "pair_credit": np.where(known, pair_credit(points, truth, pairs), np.float32("nan")),
        "interface_lddt": np.array(
            [true.get((a, b), np.nan) for a, b in arrays["interface_chains"].tolist()], np.float32
        ),
    }


def _rectangles(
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
            _window(centre, width, parts[chain[centre]], random)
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
