"""How well a sequence suits a backbone, from a network that guesses residue types without them.

A model can have flawless geometry and the wrong fold. What gives it away is residues in places
where crystal structures would have others.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ..amino_acids import ALPHABET
from .encoder import Encoder
from .features import EDGE_WIDTHS, NODE_WIDTHS, Features

BACKBONE_GROUPS = ("distances", "angles", "secondary")
WIDTH = 96


class SequenceFit(nn.Module):
    background: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(
            {group: NODE_WIDTHS[group] for group in BACKBONE_GROUPS},
            {group: EDGE_WIDTHS[group] for group in BACKBONE_GROUPS},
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
    def node_features(self, features: Features) -> Tensor:
        """The backbone's encoding, each residue's log odds in its place, and their means."""
        encoded = self.encoder(features)
        guess = (self.head(encoded) + self.background).log_softmax(-1)
        odds = guess - self.background
        # An unknown residue fits anywhere.
        actual = nn.functional.pad(odds, (0, 1)).gather(1, features["types"][:, None]).clamp(min=-5)
        expected = (guess.exp() * odds).sum(-1, keepdim=True)
        stretch = nn.functional.avg_pool1d(actual.T, 9, 1, 4).T
        means = [2 * stretch, 4 * features["region"] @ actual, 4 * actual.mean().expand_as(actual)]
        return torch.cat([encoded / 2, actual, expected, *means], -1)
