"""Changing what a network reads of an example, so that it cannot learn a protein by heart."""

from __future__ import annotations

import torch

from ...amino_acids import ALPHABET
from ...network import sequence_fit
from ...network.language.distance_head import SUMMARY_WIDTH
from ...network.tensors import Features, constant, rows_of

HIDDEN_SHARE = 0.3
REMEMBERED = 0.15  # log odds by which the sequence fit favours a structure that it learnt from
# The leading columns that identify a protein best: residue types, and encodings of its places.
IDENTIFYING_COLUMNS = {
    "node_sequence": len(ALPHABET) + 1,
    "node_fit": sequence_fit.WIDTH,
    "node_language": SUMMARY_WIDTH,
}
# In these, 0 means that there is nothing, so they are only scaled or left alone.
_UNSHIFTED, _EXACT = "node_surroundings", "node_confidence"


def as_if_unseen(features: Features, labels: Features) -> Features:
    """Lower the sequence fit of experimental structures to what a new one gets.

    A network would otherwise expect of every sound structure what only remembered ones have.
    """
    if (fit := features.get("node_fit")) is None:
        return features
    excess = 2 * REMEMBERED * torch.rand(len(labels["sizes"]), 1, device=fit.device)
    excess = rows_of(excess, labels["example"]) * labels["experimental"][:, None]
    gains = constant((0,) * sequence_fit.WIDTH + sequence_fit.ODDS_GAINS, fit)
    return features | {"node_fit": fit - excess * gains}


def with_feature_noise(features: Features, labels: Features, noise: float) -> Features:
    """Scale and shift each residue feature, by the same amount all over an example.

    Noise drawn for each residue would average out, and leave the means to be remembered.
    """
    if not noise:
        return features
    changed, example, count = {}, labels["example"], len(labels["sizes"])
    for name, values in features.items():
        if name.startswith("node_") and name != _EXACT:
            scale, shift = noise * torch.randn(2, count, values.shape[1], device=values.device)
            scale, shift = 1 + scale, shift * (name != _UNSHIFTED) / 2
            if name in IDENTIFYING_COLUMNS:
                shown = torch.rand(count, 1, device=values.device) > HIDDEN_SHARE
                for factor in (scale, shift):
                    factor[:, : IDENTIFYING_COLUMNS[name]] *= shown
            changed[name] = torch.addcmul(rows_of(shift, example), values, rows_of(scale, example))
    return features | changed
