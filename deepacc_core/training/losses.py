"""What each stage of training minimises. Each example of a batch counts once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..amino_acids import ALPHABET
from ..network.accuracy import AccuracyNetwork
from ..network.sequence_fit import SequenceFit
from ..network.tensors import Features, constant
from ..prediction.estogram import CENTRES, EDGES, LDDT_RADIUS
from .correction_loss import correction_loss
from .data.network_inputs import map_inputs
from .group_means import GroupMeans

UNLABELLED = -100
MAP_WEIGHT, INTERFACE_WEIGHT, B_FACTOR_WEIGHT, PLDDT_WEIGHT = 0.8, 1.5, 0.5, 0.6
TEACHER_WEIGHT = 1.5
INTERFACE_CAUTION = 0.2  # real wrong poses look better than made ones
ALARM, CLEAR_OF_ALARM = 0.7, 0.8  # lDDT
WELL_ORDERED = 1.5  # B-factor, over the chain's median


class LossWeights(NamedTuple):
    """Each is the option of `deepacc train` that has its name."""

    caution: float = 0.0
    twins: float = 0.0
    correction: float = 0.0
    alarms: float = 0.0


def _cross_entropy(predicted: Tensor, true: Tensor) -> Tensor:
    predicted = predicted.clamp(1e-5, 1 - 1e-5)
    return -(true * predicted.log() + (1 - true) * (-predicted).log1p())


def _error_weights(predicted: Tensor, true: Tensor, caution: float) -> Tensor:
    """Calling a wrong model good does more harm than doubting a right one."""
    return 1 + caution * (predicted.detach() - true).sign()


def _score_losses(predicted: Tensor, true: Tensor, caution: float) -> Tensor:
    error = _error_weights(predicted, true, caution) * (predicted - true).abs()
    return 2.5 * (_cross_entropy(predicted, true) + error)


def profile_loss(predicted: Tensor, means: GroupMeans, caution: float) -> Tensor:
    """The correlation makes the weak spots of a good model count as much as a poor model's.

    On the log odds of the mean, 0.99 and 0.95 are as far apart as 0.7 and 0.3.
    """
    mean, true_mean = means(predicted), means(means.true)
    odds, true_odds = ((0.005 + 0.99 * score).logit() for score in (mean, true_mean))
    overall = functional.huber_loss(odds, true_odds, reduction="none")
    losses = means(_score_losses(predicted, means.true, caution))
    losses = losses + 1 - means.correlation(predicted, 0.015)
    return ((losses + _error_weights(mean, true_mean, caution) * overall) * means.present).mean()


def twin_loss(predicted: Tensor, labels: Features) -> Tensor:
    """How far the change in scores between two forms of a model is from the true change."""
    twin, true = labels["twin"], labels["lddt"]
    paired = twin != torch.arange(len(twin), device=twin.device)
    change = true - true[twin]
    means = GroupMeans(labels["example"], labels["weight"] * paired, change, len(labels["sizes"]))
    miss = predicted - predicted.index_select(0, twin) - means.true
    return (means(miss.abs()) + means(miss).abs()).mean()


def alarm_loss(predicted: Tensor, chains: Tensor, labels: Features) -> Tensor:
    """How near the right, well-ordered residues of experimental structures come to an alarm.

    Each chain counts once, or a bound peptide would count for nothing.
    """
    true = labels["lddt"]
    sound = (labels["log_b_factor"].exp() < WELL_ORDERED) & (true > ALARM)
    means = GroupMeans(chains, labels["weight"] * sound, true, len(chains))
    return means((CLEAR_OF_ALARM - predicted).relu()).sum() / len(labels["sizes"])


def _trend_loss(predicted: Tensor, means: GroupMeans) -> Tensor:
    error = means(functional.huber_loss(predicted, means.true, reduction="none"))
    return ((error + 1 - means.correlation(predicted, 0.1)) * means.present).mean()


def interface_loss(read: Features, features: Features, labels: Features, caution: float) -> Tensor:
    """Summed over interfaces, each by its weight."""
    interface, true = features["pair_interface"], labels["interface_lddt"]
    pairs = GroupMeans(interface, torch.ones_like(read["credit"]), labels["pair_credit"], len(true))
    caution += (1 - caution) * INTERFACE_CAUTION
    losses = 2.5 * pairs(_cross_entropy(read["credit"], pairs.true))
    losses = losses + _score_losses(read["kept"] / read["pairs"], true.nan_to_num(), caution)
    return (losses * labels["interface_weight"]).sum()


def classes(values: Tensor, edges: np.ndarray) -> Tensor:
    """Each value's bin; UNLABELLED for NaN."""
    bins = torch.bucketize(values.contiguous(), constant(edges, values), right=True)
    return bins.masked_fill(values.isnan(), UNLABELLED)


def bin_loss(logits: Tensor, true: Tensor) -> Tensor:
    total = functional.cross_entropy(logits.flatten(0, -2), true.flatten(), reduction="sum")
    return total / (true != UNLABELLED).sum().clamp(min=1)


def map_loss(logits: Tensor, mask_logits: Tensor, labels: Features) -> Tensor:
    """The paper's Eq. 2 without its lDDT term, and the correlation of the signed error."""
    distance, true = labels["map_distance"], labels["map_true_distance"]
    error, known = distance - true, ~true.isnan()
    logs = logits.contiguous().log_softmax(1)
    estogram = functional.nll_loss(
        logs, classes(error, EDGES), reduction="sum"
    ) / known.sum().clamp(min=1)
    near = (true < LDDT_RADIUS).float()
    mask = functional.binary_cross_entropy_with_logits(mask_logits, near, known.float())
    expected = constant(CENTRES, logs) @ logs.exp().flatten(2)
    piece = torch.arange(len(error), device=error.device).repeat_interleave(error[0].numel())
    close = (distance < 20).float().flatten()
    means = GroupMeans(piece, close, error.clamp(-20, 20).flatten(), len(error))
    return estogram + 0.25 * mask + 1.5 * (1 - means.correlation(expected.flatten(), 0.1)).mean()


def accuracy_loss(
    network: AccuracyNetwork, features: Features, labels: Features, weights: LossWeights
) -> Tensor:
    """The losses of the residues' scores, the interfaces', the maps and the side tasks."""
    features = features | network.read_residues(features)
    flexibility = network.flexibility_head(features["nodes"]).float()
    interfaces = network.read_interfaces(features) if len(features["pair_first"]) else None
    maps = None
    if "map_rows" in labels:
        maps = network.pairs(map_inputs(network.read_sides(features), features, labels))
    head, caution = network.correction_head, weights.caution
    moves = head(features["nodes"], features) if head else None

    with torch.autocast(flexibility.device.type, enabled=False):
        example, weight = labels["example"], labels["weight"]
        count = len(labels["sizes"])
        loss = profile_loss(
            features["lddt"], GroupMeans(example, weight, labels["lddt"], count), caution
        )
        b_factors = GroupMeans(example, weight, 2 * labels["log_b_factor"], count)
        loss = loss + B_FACTOR_WEIGHT * _trend_loss(flexibility[:, 0], b_factors)
        hidden = features["node_confidence"][:, 0] == 0
        odds = (0.02 + 0.96 * labels["plddt"]).logit() - 1.5
        plddt = GroupMeans(example, weight * hidden, odds, count)
        loss = loss + PLDDT_WEIGHT * _trend_loss(flexibility[:, 1], plddt)
        taught = GroupMeans(example, weight * hidden, labels["taught"], count)
        disagreement = (1 - taught.correlation(features["lddt"], 0.015)) * taught.present
        loss = loss + TEACHER_WEIGHT * disagreement.mean()
        if weights.twins:
            loss = loss + weights.twins * twin_loss(features["lddt"], labels)
        if weights.alarms:
            loss = loss + weights.alarms * alarm_loss(features["lddt"], features["chains"], labels)
        if moves is not None:
            loss = loss + weights.correction * correction_loss(moves, labels)
        if interfaces:
            loss = (
                loss
                + INTERFACE_WEIGHT * interface_loss(interfaces, features, labels, caution) / count
            )
        return loss + MAP_WEIGHT * map_loss(maps[0], maps[1], labels) if maps else loss


def fit_loss(fit: SequenceFit, features: Features, weight: Tensor) -> Tensor:
    losses = functional.cross_entropy(
        fit(features).float(), features["types"], ignore_index=len(ALPHABET), reduction="none"
    )
    return (losses * weight).sum() / weight.sum()
