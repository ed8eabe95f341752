"""The parts that learn from experimental structures alone: sequence fit and distance head."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..amino_acids import ALPHABET
from ..comparison.lddt import distances
from ..molecule.geometry import Floats
from ..network.language.distance_head import DistanceHead
from ..network.language.distogram import DISTANCE_EDGES
from ..network.sequence_fit import SequenceFit
from ..network.tensors import as_tensors
from .data.batches import backbone_batch
from .data.network_inputs import Tensors, stored_embedding
from .data.prepared import PreparedData
from .data.rectangles import CONTACT_SHARE
from .data.sampling import Mixture
from .loop import Lesson
from .losses import bin_loss, classes, fit_loss

SIDE_STEP = 16
Chains = list[tuple[str, Floats]]


def _draw_backbones(
    data: PreparedData, natives: Mixture, size: int, random: np.random.Generator
) -> Tensors:
    return Tensors.of(backbone_batch(data, natives.draw(size, random), random))


def fit_lesson(
    fit: SequenceFit, data: PreparedData, natives: Mixture, size: int
) -> Lesson[Tensors, Tensors]:
    """Guess the residue types of crystal structures. A new fit is first told their frequencies."""
    if not fit.background.any():
        sample = natives.draw(200, np.random.default_rng(0))
        types = np.concatenate([data.labelled(example).structure.types for example in sample])
        counts = np.bincount(types, minlength=len(ALPHABET))[: len(ALPHABET)] + 1
        fit.background.copy_(torch.from_numpy(np.log(counts / counts.sum())))

    def losses(batch: Tensors, _: np.random.Generator) -> Iterator[Tensor]:
        features = as_tensors(batch.features | batch.labels, fit.background.device)
        yield fit_loss(fit, features, features["weight"])

    return Lesson(partial(_draw_backbones, data, natives, size), losses)


def _draw_chains(
    data: PreparedData, natives: Mixture, size: int, random: np.random.Generator
) -> Chains:
    """The sequence and the Cβ atoms of one chain of each of `size` structures."""
    chains = []
    for structure in (data.labelled(each).structure for each in natives.draw(size, random)):
        chain = structure.take(structure.chains == random.choice(structure.chains))
        chains.append((chain.sequence, chain.points))
    return chains


def distance_lesson(
    head: DistanceHead, data: PreparedData, natives: Mixture, size: int, side: int
) -> Lesson[Chains, Chains]:
    """Predict the distances in crystal structures' chains, on a square of `side` residues."""

    def losses(chains: Chains, random: np.random.Generator) -> Iterator[Tensor]:
        for sequence, points in chains:
            true = distances(points)
            np.fill_diagonal(true, np.nan)
            row, column = random.integers(len(true), size=2)
            if random.random() < CONTACT_SHARE and (true[row] < 15).any():
                column = random.choice(np.flatnonzero(true[row] < 15))
            # A card plans its convolutions anew for each size, so there are few sizes.
            width = min(side, len(true) // SIDE_STEP * SIDE_STEP or len(true))
            starts = np.array([row, column]) - random.integers(width, size=2)
            rows, columns = (slice(at, at + width) for at in starts.clip(0, len(true) - width))
            embedding = stored_embedding(data, sequence, head.source)
            logits = head(head.read(embedding), rows, columns).float()
            bins = classes(torch.from_numpy(true[rows, columns]).to(logits), DISTANCE_EDGES)
            yield bin_loss(logits, bins) / size

    return Lesson(partial(_draw_chains, data, natives, size), losses, mixed_precision=False)
