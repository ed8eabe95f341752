"""A network is surer of new proteins than it should be. One temperature mends that."""

from __future__ import annotations

from collections.abc import Iterable

import torch

from ..network.accuracy import AccuracyNetwork
from ..network.ensemble import Ensemble
from ..network.features import Features
from ..prediction.estogram import BINS, EDGES
from .losses import UNLABELLED, Labels

TEMPERATURES = torch.arange(0.9, 1.21, 0.05)  # warmer, and sound structures score too low
PAIRS_READ = 4000  # of each model


@torch.no_grad()
def calibrate(network: AccuracyNetwork, held_out: Iterable[Features]) -> float:
    """Divide the estogram's logits by the temperature with the least cross-entropy; return it."""
    losses, alone = [], Ensemble([network], profile_share=0)
    for features in held_out:
        labels = Labels(features)
        true = labels.classes(labels.error, EDGES, (slice(None), slice(None))).flatten().cpu()
        pairs = torch.nonzero(true != UNLABELLED)[:, 0]
        if len(pairs):
            pairs = pairs[torch.linspace(0, len(pairs) - 1, PAIRS_READ).long()]
            logits = alone(features)[1].flatten(1).T[pairs].float().add(1e-7).log()
            losses.append(
                [torch.nn.functional.cross_entropy(logits / t, true[pairs]) for t in TEMPERATURES]
            )
    if not losses:
        return 1.0
    temperature = float(TEMPERATURES[torch.tensor(losses).mean(0).argmin()])
    network.pairs.head.weight[:BINS] /= temperature
    network.pairs.head.bias[:BINS] /= temperature
    return temperature
