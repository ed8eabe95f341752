"""Examples side by side as one structure, with their features and labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...comparison.lddt import interface_lddt, lddt_pairs, pair_credit
from ...features.arrays import backbone_arrays, structure_arrays
from ...features.columns import Arrays
from ...features.graph import Graph
from ...features.inputs import NetworkInput, side_by_side
from ...features.pairs import force_arrays, interface_arrays
from ...molecule.protein import consecutive_slices
from ...prediction.estogram import LDDT_RADIUS
from .cropping import cropped
from .homology import threaded, with_own_side_chains
from .labels import atom_labels, residue_labels
from .misbuilding import misbuilt
from .prepared import Labelled, PreparedData
from .rectangles import rectangle_labels
from .replicates import with_replicates_as_truth
from .sampling import Example
from .twins import twin_of
from .variation import as_users_have_it, shaken, with_parts_removed, without_confidence

MISBUILT_SHARE = 0.5  # of the experimental structures


class ChainSource(NamedTuple):
    """The whole sequence of a batch's chain, and the places in it that the batch has."""

    sequence: str
    places: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Batch:
    """`labels["example"]` says which example each residue is of.

    `labels["twin"]` is the row of the same residue in another form of it, or else its own.
    """

    arrays: Arrays
    labels: Arrays
    sources: list[ChainSource]


class Wanted(NamedTuple):
    """What a batch is to hold beside the residues' scores, and in what forms."""

    rectangles: int = 0  # pieces of map
    corrections: bool = False
    twins: bool = False
    stripped: bool = True  # some examples lose side chains or sequence


class _Shown(NamedTuple):
    """An example as a network is to see it. A `twin` is another form of the example before it."""

    structure: NetworkInput
    labels: Arrays
    sources: list[ChainSource]
    twin: bool = False


def training_batch(
    data: PreparedData, examples: Sequence[Example], wanted: Wanted, random: np.random.Generator
) -> Batch:
    """The examples, cut down and varied. Twins come in addition."""
    shown = [form for example in examples for form in _varied(data, example, wanted, random)]
    return _batch(shown, wanted, random)


def _varied(
    data: PreparedData, example: Example, wanted: Wanted, random: np.random.Generator
) -> Iterator[_Shown]:
    whole = with_replicates_as_truth(data.labelled(example), example, data, random)
    whole, model = with_parts_removed(whole, random), None
    if (other := example.homologue) and other.native:
        model = threaded(whole, data.labelled(Example(other, other.native)), random)
    whole = model or whole
    labelled, kept, trust = cropped(whole, random)
    rows = np.flatnonzero(kept)
    may_be_misbuilt = example.model == example.target.native and not example.intact
    if model:
        labelled = with_own_side_chains(labelled, random)
    elif may_be_misbuilt and random.random() < MISBUILT_SHARE:
        labelled, order = misbuilt(labelled, trust, random)
        rows = rows[order]
    forms = [labelled, *filter(None, [twin_of(labelled, random) if wanted.twins else None])]
    for twin, form in enumerate(forms):
        structure = form.structure
        # With no native, its confidence is its label; a twin would be told apart by having none.
        if example.target.native is None or len(forms) > 1:
            structure = without_confidence(structure)
        structure = as_users_have_it(structure, random, wanted.stripped)
        labels = residue_labels(form, trust, random) | _atoms(structure, form, wanted)
        yield _Shown(structure, labels, _sources(whole.structure, rows), bool(twin))


def plain_batch(data: PreparedData, examples: Sequence[Example], wanted: Wanted) -> Batch:
    """The examples as they are, but for their makers' confidence, to be measured."""
    shown = []
    for labelled in map(data.labelled, examples):
        structure, size = without_confidence(labelled.structure), len(labelled.structure)
        labels = residue_labels(labelled, np.ones(size, np.float32), None)
        labels |= _atoms(structure, labelled, wanted)
        shown.append(_Shown(structure, labels, _sources(structure, np.arange(size))))
    return _batch(shown, wanted, np.random.default_rng(0))


def _atoms(structure: NetworkInput, labelled: Labelled, wanted: Wanted) -> Arrays:
    if not wanted.corrections:
        return {}
    return atom_labels(structure.xyz, labelled.truth, structure.sequence)


def backbone_batch(
    data: PreparedData, examples: Sequence[Example], random: np.random.Generator
) -> Batch:
    """What the sequence fit reads of the examples, and each residue's `weight`."""
    crops = [cropped(with_parts_removed(data.labelled(each), random), random) for each in examples]
    structure = side_by_side([shaken(labelled.structure, random) for labelled, _, _ in crops])
    arrays = backbone_arrays(structure, Graph(structure.xyz, structure.chains))
    return Batch(arrays, {"weight": np.concatenate([trust for _, _, trust in crops])}, [])


def _sources(structure: NetworkInput, rows: NDArray[np.int64]) -> list[ChainSource]:
    return [
        ChainSource(structure.take(part).sequence, own - part.start)
        for part in structure.chain_slices
        if len(own := rows[(rows >= part.start) & (rows < part.stop)])
    ]


def _batch(shown: list[_Shown], wanted: Wanted, random: np.random.Generator) -> Batch:
    structure = side_by_side([each.structure for each in shown])
    sizes = [len(each.structure) for each in shown]
    graph = Graph(structure.xyz, structure.chains)
    arrays = structure_arrays(structure, graph)
    arrays |= interface_arrays(arrays["points"], structure.chains)
    arrays["beta"] = graph.beta
    labels = {n: np.concatenate([each.labels[n] for each in shown]) for n in shown[0].labels}
    labels["sizes"], labels["example"] = np.array(sizes), np.repeat(np.arange(len(sizes)), sizes)
    back = [size * each.twin for size, each in zip(sizes, shown, strict=True)]
    labels["twin"] = np.arange(len(structure)) - np.repeat(back, sizes)
    labels |= _interface_labels(arrays, labels, sizes)
    if wanted.rectangles:
        labels |= rectangle_labels(structure, graph, labels, wanted.rectangles, random)
    if wanted.corrections:
        arrays |= force_arrays(arrays["points"])
        labels |= _correction_labels(labels, sizes)
    return Batch(arrays, labels, [source for each in shown for source in each.sources])


def _correction_labels(labels: Arrays, sizes: list[int]) -> Arrays:
    """The pairs of residues whose atoms lDDT may count, and where each residue's atoms begin."""
    parts = consecutive_slices(sizes)
    pairs = [lddt_pairs(labels["true_points"][p], LDDT_RADIUS + 2) + p.start for p in parts]
    counts = labels["atom_counts"]
    return {"true_pairs": np.hstack(pairs), "first_atoms": counts.cumsum() - counts}


def _interface_labels(arrays: Arrays, labels: Arrays, sizes: list[int]) -> Arrays:
    points, truth, chains = labels["model_points"], labels["true_points"], arrays["chains"]
    true: dict[tuple[int, int], float] = {}
    for part in consecutive_slices(sizes):
        if chains[part.start] != chains[part.stop - 1]:
            true |= interface_lddt(points[part], truth[part], chains[part]).by_chains
    pairs = np.stack([arrays["pair_first"], arrays["pair_second"]])
    known = ~np.isnan(truth[pairs, 0]).any(0)
    scores = np.array([true.get((a, b), np.nan) for a, b in arrays["interface_chains"].tolist()])
    # An example's interfaces share its weight by their sizes, and a slight one counts little.
    size = np.bincount(arrays["pair_interface"]) * ~np.isnan(scores)
    example = labels["example"][np.searchsorted(chains, arrays["interface_chains"][:, 0])]
    return {
        "pair_credit": np.where(known, pair_credit(points, truth, pairs), np.float32("nan")),
        "interface_lddt": scores,
        "interface_weight": size / (np.bincount(example, size)[example] + 100),
    }
