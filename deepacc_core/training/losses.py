"""What each stage of training minimises."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..amino_acids import ALPHABET
from ..network.accuracy import AccuracyNetwork, expected_credit
from ..network.distance_head import DistanceHead
from ..network.distogram import DISTANCE_EDGES
from ..network.esm import SequenceEmbedding
from ..network.features import Features
from ..network.sequence_fit import SequenceFit
from ..prediction.estogram import CENTRES, EDGES, LDDT_RADIUS

CROP_ROWS, CROP_COLUMNS = 40, 72
UNLABELLED = -100


class Labels:
    """A model's true errors. Pairs that the native lacks are NaN, or UNLABELLED."""

    def __init__(self, features: Features) -> None:
        points, native = features["points"], features["native_points"]
        known = ~native[:, 0].isnan()
        native = (native - native[known].mean(0)).nan_to_num()
        self.known = (known[:, None] & known).fill_diagonal_(False)
        self.distance, self.true_distance = torch.cdist(points, points), torch.cdist(native, native)
        self.error = self.distance - self.true_distance
        self.near = self.known & (self.true_distance < LDDT_RADIUS)
        size = self.error[self.near].abs()
        self.kept = torch.zeros_like(self.error)
        self.kept[self.near] = sum((size < limit) * 0.25 for limit in (0.5, 1, 2, 4))
        partners = self.near.sum(1)
        self.scored = partners > 0
        self.lddt = self.kept.sum(1) / partners.clamp(min=1)

    def classes(self, values: Tensor, edges: np.ndarray, crop: tuple[slice, slice]) -> Tensor:
        boundaries = torch.from_numpy(edges).to(values.device)
        bins = torch.bucketize(values[crop].contiguous(), boundaries, right=True)
        return bins.masked_fill(~self.known[crop], UNLABELLED)


def draw_crop(labels: Labels, random: np.random.Generator) -> tuple[slice, slice]:
    """A piece of the map, more often than not one that holds contacts."""
    size = len(labels.lddt)
    row, column = random.integers(size, size=2)
    if random.random() < 0.65:
        column = random.choice(np.flatnonzero(labels.distance[row].cpu().numpy() < LDDT_RADIUS))

    def window(centre: int, width: int) -> slice:
        start = max(min(int(centre - random.integers(width)), size - width), 0)
        return slice(start, start + width)

    return window(row, CROP_ROWS), window(column, CROP_COLUMNS)


def correlation(first: Tensor, second: Tensor, floor: float) -> Tensor:
    """Pearson's r, damped where either side varies by less than `floor`."""
    first, second = first - first.mean(), second - second.mean()
    spreads = (first.square().mean() + floor**2) * (second.square().mean() + floor**2)
    return (first * second).mean() / spreads.sqrt()


def _cross_entropy(logits: Tensor, classes: Tensor) -> Tensor:
    total = functional.cross_entropy(logits.flatten(0, -2), classes.flatten(), reduction="sum")
    return total / (classes != UNLABELLED).sum().clamp(min=1)


def _error_weights(predicted: Tensor, true: Tensor, caution: float) -> Tensor:
    """Calling a wrong model good does more harm than doubting a right one."""
    return 1 + caution * (predicted.detach() - true).sign()


def _odds_loss(predicted: Tensor, true: Tensor, caution: float) -> Tensor:
    """On a score's log odds, 0.99 and 0.95 are as far apart as 0.7 and 0.3."""
    odds = [(0.005 + 0.99 * score).logit() for score in (predicted, true)]
    return _error_weights(predicted, true, caution) * functional.huber_loss(odds[0], odds[1])


def profile_loss(predicted: Tensor, true: Tensor, caution: float) -> Tensor:
    """The correlation makes the weak spots of a good model count as much as a poor model's."""
    if len(true) == 0:
        return predicted.sum()
    weights = _error_weights(predicted, true, caution)
    cross_entropy = functional.binary_cross_entropy(predicted.clamp(1e-5, 1 - 1e-5), true)
    error = (weights * (predicted - true).abs()).mean()
    overall = _odds_loss(predicted.mean(), true.mean(), caution)
    return 2.5 * (cross_entropy + error) + 1 - correlation(predicted, true, 0.015) + overall


def accuracy_loss(
    network: AccuracyNetwork,
    features: Features,
    random: np.random.Generator,
    whole: bool,
    caution: float,
) -> Tensor:
    """The paper's Eq. 2 on a piece of the map or on the `whole`, and the profile's own loss."""
    labels = Labels(features)
    crop = (slice(None), slice(None)) if whole else draw_crop(labels, random)
    nodes = network.encoder(features)
    logits, mask_logits = network.pairs(network.pairs.prepare(nodes, features), features, *crop)
    known, near, kept = labels.known[crop], labels.near[crop].float(), labels.kept[crop]

    estogram_loss = _cross_entropy(logits, labels.classes(labels.error, EDGES, crop))
    mask_loss = functional.binary_cross_entropy_with_logits(mask_logits, near, known.float())
    estogram, mask = logits.softmax(-1), mask_logits.sigmoid() * known
    partners = near.sum(1)
    lddt = (expected_credit(estogram) * mask).sum(1) / (mask.sum(1) + 1e-3)
    lddt_errors = (lddt - kept.sum(1) / partners.clamp(min=1)).square()
    lddt_loss = (lddt_errors * partners).sum() / (partners.sum() + 20)
    loss = estogram_loss + 10 * lddt_loss + 0.25 * mask_loss

    if partners.sum() > 100:
        means = (lddt * partners).sum() / partners.sum(), kept.sum() / partners.sum()
        loss = loss + 0.5 * _odds_loss(*means, caution)
    close = known & (labels.distance[crop] < 20)
    if close.sum() > 100:
        expected = estogram @ torch.from_numpy(CENTRES).to(estogram.device)
        signed = correlation(expected[close], labels.error[crop][close].clamp(-20, 20), 0.1)
        loss = loss + 1.5 * (1 - signed)
    profiles = [network.profile(nodes), *[lddt] * whole]
    true = labels.lddt[labels.scored]
    losses = [profile_loss(one[labels.scored], true, caution) for one in profiles]
    return loss + sum(losses) / len(losses)


def fit_loss(fit: SequenceFit, features: Features) -> Tensor:
    """Summed over residues, so that each counts the same in a long chain and a short one."""
    logits, types = fit(features), features["types"]
    return (
        functional.cross_entropy(logits, types, ignore_index=len(ALPHABET), reduction="sum") / 200
    )


def distance_loss(
    head: DistanceHead,
    embedding: SequenceEmbedding,
    features: Features,
    random: np.random.Generator,
) -> Tensor:
    labels = Labels(features)
    crop = draw_crop(labels, random)
    logits = head(head.read(embedding), *crop)
    return _cross_entropy(logits, labels.classes(labels.true_distance, DISTANCE_EDGES, crop))
