"""Changing what a network reads of an example, so that it cannot learn a protein by heart."""

from __future__ import annotations

import numpy as np
import torch

from ...amino_acids import ALPHABET
from ...network import sequence_fit
from ...network.features import Features

HIDDEN_SHARE = 0.3
# The leading columns that identify a protein best: residue types, and the backbone's encoding.
TELLING_COLUMNS = {"node_sequence": len(ALPHABET) + 1, "node_fit": sequence_fit.WIDTH}


def disguised(features: Features, noise: float, random: np.random.Generator) -> Features:
    """Scale and shift each residue feature, by the same amount along the whole chain.

    Noise drawn for each residue would average out, and leave the chain's means to be remembered.
    """
    if not noise:
        return features
    changed = {}
    for name, values in features.items():
        if name.startswith("node_"):
            scale, shift = noise * torch.randn(2, values.shape[1], device=values.device)
            changed[name] = values * (1 + scale) + shift / 2
            if name in TELLING_COLUMNS and random.random() < HIDDEN_SHARE:
                changed[name][:, : TELLING_COLUMNS[name]] = 0
    return features | changed
