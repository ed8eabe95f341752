"""How well a sequence suits a backbone, from a network that guesses residue types without them.

A model can have flawless geometry and the wrong fold. What gives it away is residues in places
where crystal structures would have others.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ..amino_acids import ALPHABET
from ..features.arrays import EDGE_WIDTHS, NODE_WIDTHS
from .encoder import Encoder
from .tensors import Features, along_chain, region_means

BACKBONE_GROUPS = ("distances", "angles", "secondary")
WIDTH = 96
STRETCH_GAIN, REGION_GAIN = 2, 4
# How the last columns of `node_fit` rise when every residue's log odds rise by 1.
ODDS_GAINS = (1, 0, STRETCH_GAIN, REGION_GAIN, REGION_GAIN)


class SequenceFit(nn.Module):
    background: Tensor

    def __init__(self, surroundings: bool) -> None:
        super().__init__()
        groups = BACKBONE_GROUPS + ("surroundings",) * surroundings
        self.encoder = Encoder(
            {group: NODE_WIDTHS[group] for group in groups},
            {group: EDGE_WIDTHS[group] for group in groups},
            WIDTH,
            edge_width=48,
            layers=3,
        )
        self.head = nn.Linear(WIDTH, len(ALPHABET))
        self.register_buffer("background", torch.zeros(len(ALPHABET)))  # log frequencies

    def forward(self, features: Features) -> Tensor:
        """(L, 20) logits of the residue types."""
        return self.head(self.encoder(features)) + self.background

    @torch.no_grad()
    def read(self, features: Features) -> Features:
        """`log_odds` (L, 20) of each amino acid in each place, and the feature group `node_fit`."""
        return self.conclude(self.encoder(features), features)

    def conclude(self, encoded: Tensor, features: Features) -> Features:
        guess = (self.head(encoded) + self.background).log_softmax(-1)
        odds = guess - self.background
        # An unknown residue fits anywhere.
        actual = nn.functional.pad(odds, (0, 1)).gather(1, features["types"][:, None]).clamp(min=-5)
        expected = (guess.exp() * odds).sum(-1, keepdim=True)
        means = [
            STRETCH_GAIN * along_chain(actual, features).mean(1),
            *(REGION_GAIN * region_means(actual, features, wide) for wide in (False, True)),
        ]
        nodes = torch.cat([encoded / 2, actual, expected, *means], -1)
        return {"log_odds": odds, "node_fit": nodes}
