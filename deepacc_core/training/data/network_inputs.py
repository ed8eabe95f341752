"""A batch on the device, with what a network's pre-trained parts say about it."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...features.columns import Arrays
from ...features.pairs import SIDE_ARRAYS, elastic_covariance, rectangle_arrays
from ...molecule.protein import consecutive_slices
from ...network.device import has_fast_bfloat16
from ...network.language.agreement import LANGUAGE_PAIR_WIDTH, chain_agreement, language_features
from ...network.language.distance_head import DistanceHead
from ...network.language.distogram import Distogram
from ...network.language.esm import LanguageModel, SequenceEmbedding, embed
from ...network.sequence_fit import SequenceFit
from ...network.tensors import Features, as_tensors
from .batches import Batch, ChainSource, Wanted, training_batch
from .outside_distograms import outside_distogram
from .prepared import PreparedData
from .sampling import Mixture

OUTSIDE_DISTOGRAM_SHARE = 0.06


def weights_digest(module: nn.Module) -> str:
    tensors = module.state_dict().values()
    return hashlib.sha256(b"".join(t.cpu().numpy().tobytes() for t in tensors)).hexdigest()


def stored_embedding(data: PreparedData, sequence: str, source: LanguageModel) -> SequenceEmbedding:
    arrays = data.stored(
        "embeddings", (source.repository, sequence), lambda: embed(sequence, source)._asdict()
    )
    return SequenceEmbedding(**arrays)


class Tensors(NamedTuple):
    """A batch as it leaves a worker: tensors travel in shared memory, and arrays through a pipe."""

    features: Features
    labels: Features
    sources: list[ChainSource]

    @staticmethod
    def of(batch: Batch) -> Tensors:
        return Tensors(as_tensors(batch.arrays), as_tensors(batch.labels), batch.sources)


def drawn_batch(
    data: PreparedData, mixture: Mixture, size: int, wanted: Wanted, random: np.random.Generator
) -> Tensors:
    return Tensors.of(training_batch(data, mixture.draw(size, random), wanted, random))


class BatchReader:
    def __init__(
        self,
        data: PreparedData,
        fit: SequenceFit | None,
        head: DistanceHead | None,
        device: torch.device,
    ) -> None:
        self.data, self.fit, self.head, self.device = data, fit, head, device
        self.head_digest = weights_digest(head) if head else ""

    @torch.no_grad()
    def __call__(
        self, batch: Tensors, random: np.random.Generator | None = None
    ) -> tuple[Features, Features]:
        """The features and the labels. With `random`, some distance maps are like AlphaFold's."""
        features, labels = (as_tensors(part, self.device) for part in batch[:2])
        if self.fit is not None:
            features["node_fit"] = self.fit.read(features)["node_fit"]
        if self.head is not None:
            self._add_language(batch, features, labels, random)
        return features, labels

    def distance_map(self, sequence: str) -> Arrays:
        """The head's `summary` of a sequence and its `probabilities`, computed once."""
        head = self.head
        assert head is not None

        def compute() -> Arrays:
            device = self.device
            with torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device)):
                summary, distogram = head.predict(embed(sequence, head.source))
            summary = summary.float().cpu()
            return {"summary": summary.numpy(), "probabilities": distogram.probabilities}

        return self.data.stored("distograms", (self.head_digest, sequence), compute)

    def _add_language(
        self,
        batch: Tensors,
        features: Features,
        labels: Features,
        random: np.random.Generator | None,
    ) -> None:
        parts = consecutive_slices(len(source.places) for source in batch.sources)
        chains = []
        for source, part in zip(batch.sources, parts, strict=True):
            points = features["points"][part]
            summary, probabilities = self._cut(source)
            truth = labels["true_points"][part]
            if random and random.random() < OUTSIDE_DISTOGRAM_SHARE and len(truth) > 9:
                predicted = torch.from_numpy(probabilities).to(truth)
                probabilities = outside_distogram(truth, predicted, random).cpu().numpy()
            covariance = torch.from_numpy(elastic_covariance(batch.features["beta"][part].numpy()))
            inputs = covariance.to(points), torch.from_numpy(summary).to(points)
            chains.append(chain_agreement(points, *inputs, Distogram(probabilities)))
        features |= language_features(features, chains, local=True)
        if "map_rows" in labels:
            pieces = zip(batch.labels["map_rows"], batch.labels["map_columns"], strict=True)
            labels["map_language"] = torch.stack([_piece(chains, parts, *each) for each in pieces])

    def _cut(self, source: ChainSource) -> tuple[np.ndarray, np.ndarray]:
        read, places = self.distance_map(source.sequence), source.places
        if np.array_equal(places, np.arange(len(source.sequence))):
            return read["summary"], read["probabilities"]
        return read["summary"][places], read["probabilities"][np.ix_(places, places)]


def _piece(
    chains: list[Features], parts: tuple[slice, ...], rows: Tensor, columns: Tensor
) -> Tensor:
    for chain, part in zip(chains, parts, strict=True):
        if part.start <= min(rows[0], columns[0]) and max(rows[-1], columns[-1]) < part.stop:
            top, left = int(rows[0]) - part.start, int(columns[0]) - part.start
            return chain["pairs"][top : top + len(rows), left : left + len(columns)].float()
    return chains[0]["own"].new_zeros(len(rows), len(columns), LANGUAGE_PAIR_WIDTH)


def map_inputs(sides: Features, features: Features, labels: Features) -> Features:
    """What the pair network reads for a batch's pieces of map."""
    sides = sides | {name: features[name] for name in SIDE_ARRAYS}
    rectangle = {"covariance": labels["map_covariance"]}
    if "map_language" in labels:
        rectangle["pair_language"] = labels["map_language"]
    for side in ("row", "column"):
        rectangle |= rectangle_arrays(side, sides, labels[f"map_{side}s"], labels["mobility"])
    return rectangle
