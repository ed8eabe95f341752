"""A network is surer of new proteins than it should be. One temperature mends that."""

from __future__ import annotations

from collections.abc import Iterable

import torch

from ..network.accuracy import AccuracyNetwork
from ..network.tensors import Features
from ..prediction.estogram import BINS, EDGES
from .data.network_inputs import map_inputs
from .losses import bin_loss, classes

TEMPERATURES = torch.arange(0.9, 1.21, 0.05)  # warmer, and sound structures' maps are too vague


@torch.no_grad()
def calibrate(network: AccuracyNetwork, held_out: Iterable[tuple[Features, Features]]) -> float:
    """Divide the estogram's logits by the temperature with the least cross-entropy; return it."""
    losses = []
    for features, labels in held_out:
        if "map_rows" in labels:
            sides = network.read_sides(features | network.read_residues(features))
            logits = network.pairs(map_inputs(sides, features, labels))[0].movedim(1, -1)
            true = classes(labels["map_distance"] - labels["map_true_distance"], EDGES)
            losses.append([float(bin_loss(logits / t, true)) for t in TEMPERATURES.tolist()])
    if not losses:
        return 1.0
    temperature = float(TEMPERATURES[torch.tensor(losses).mean(0).argmin()])
    network.pairs.head.weight[:BINS] /= temperature
    network.pairs.head.bias[:BINS] /= temperature
    return temperature
