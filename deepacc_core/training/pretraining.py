"""The parts that learn from experimental structures alone: sequence fit and distance head."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..amino_acids import ALPHABET
from ..comparison.lddt import distances
from ..molecule.protein import beta_carbons
from ..network.language.distance_head import DistanceHead
from ..network.language.distogram import DISTANCE_EDGES
from ..network.sequence_fit import SequenceFit
from ..network.tensors import as_tensors
from .data.batches import CONTACT_SHARE, RECTANGLE, Batch, backbone_batch
from .data.network_inputs import stored_embedding
from .data.prepared import PreparedData
from .data.sampling import Example, Mixture
from .loop import Lesson
from .losses import bin_loss, classes, fit_loss


def _draw_backbones(
    data: PreparedData, natives: Mixture, size: int, random: np.random.Generator
) -> Batch:
    return backbone_batch(data, natives.draw(size, random), random)


def fit_lesson(fit: SequenceFit, data: PreparedData, natives: Mixture, size: int) -> Lesson[Batch]:
    """Guess the residue types of crystal structures. A new fit is first told their frequencies."""
    if not fit.background.any():
        sample = natives.draw(200, np.random.default_rng(0))
        types = np.concatenate([data.labelled(example).structure.types for example in sample])
        counts = np.bincount(types, minlength=len(ALPHABET))[: len(ALPHABET)] + 1
        fit.background.copy_(torch.from_numpy(np.log(counts / counts.sum())))

    def losses(batch: Batch, _: np.random.Generator) -> Iterator[Tensor]:
        features = as_tensors(batch.arrays | batch.labels, fit.background.device)
        yield fit_loss(fit, features, features["weight"])

    return Lesson(partial(_draw_backbones, data, natives, size), losses)


def distance_lesson(
    head: DistanceHead, data: PreparedData, models: Mixture, size: int
) -> Lesson[list[Example]]:
    """Predict the true distances in one chain of each model, on a piece of its map."""

    def losses(examples: list[Example], random: np.random.Generator) -> Iterator[Tensor]:
        for labelled in map(data.labelled, examples):
            parts = labelled.structure.chain_slices
            part = parts[random.integers(len(parts))]
            true = distances(beta_carbons(labelled.truth[part]))
            np.fill_diagonal(true, np.nan)
            row, column = random.integers(len(true), size=2)
            if random.random() < CONTACT_SHARE and (true[row] < 15).any():
                column = random.choice(np.flatnonzero(true[row] < 15))
            starts = np.array([row, column]) - random.integers(RECTANGLE)
            starts = np.minimum(starts, len(true) - np.array(RECTANGLE)).clip(0)
            rows, columns = map(slice, starts, starts + RECTANGLE)
            embedding = stored_embedding(data, labelled.structure.take(part).sequence, head.source)
            logits = head(head.read(embedding), rows, columns).float()
            bins = classes(torch.from_numpy(true[rows, columns]).to(logits), DISTANCE_EDGES)
            yield bin_loss(logits, bins) / size

    return Lesson(partial(models.draw, size), losses, mixed_precision=False)
