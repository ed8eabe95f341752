"""A distance map from the sequence alone, on top of the language model."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..architecture import Architecture
from ..pairs import SEPARATIONS, ResNet, separation_classes
from ..tensors import looked_up
from ..tiles import upper_tiles
from .distogram import DISTANCE_BINS, Distogram
from .esm import LANGUAGE_MODELS, SequenceEmbedding

SUMMARY_WIDTH = 48
WALKS = 4  # of 2, 4, 8 and 16 steps
TILE = 256  # residues; several times the reach of the convolutions, which tiles overlap by


class SequenceReading(NamedTuple):
    """What the whole sequence brings to each piece of the map."""

    summary: Tensor  # (L, SUMMARY_WIDTH)
    attention: Tensor  # (L, L, n)
    walks: Tensor  # (L, L, WALKS)
    contacts: Tensor  # (L): how many each residue is expected to make


def _contact_graph(attention: Tensor) -> tuple[Tensor, Tensor]:
    """How readily walks along the chain and its likely contacts join each pair; and the contacts.

    Two residues that touch the same third are near each other, which no convolution can see.
    """
    index = torch.arange(len(attention), device=attention.device)
    separation = (index[:, None] - index).abs()
    chance = (4 * (attention[..., 0].float() - 1)).sigmoid() * (separation > 2)
    sure = chance**2 / (chance + 0.1)
    links = sure + (separation <= 1) + 1e-5
    scale = links.sum(1).rsqrt()
    walk, walks = links * scale[:, None] * scale, []
    for _ in range(WALKS):
        walk = walk @ walk
        walks.append(torch.log(walk + 1e-4) / 1.5 + 4)
    return torch.stack(walks, -1), (sure * (separation > 5)).sum(1)


class DistanceHead(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        source, width = LANGUAGE_MODELS[architecture.language_model], architecture.distance_width
        self.source, hidden = source, 2 * width
        self.summary = nn.Sequential(
            nn.LayerNorm(source.width),
            nn.Dropout(0.1),
            nn.Linear(source.width, 128),
            nn.SiLU(),
            nn.Linear(128, SUMMARY_WIDTH),
            nn.LayerNorm(SUMMARY_WIDTH, elementwise_affine=False),
        )
        self.residue = nn.Linear(SUMMARY_WIDTH, 2 * hidden)
        self.attention = nn.Linear(source.pair_channels, hidden)
        self.graph = nn.Linear(WALKS + 4, hidden, bias=False)
        self.separation = nn.Embedding(SEPARATIONS, hidden)
        nn.init.normal_(self.separation.weight, std=0.3)
        self.narrow = nn.Linear(hidden, width)
        self.resnet = ResNet(width, architecture.distance_dilations)
        self.head = nn.Linear(width, DISTANCE_BINS)

    def read(self, embedding: SequenceEmbedding) -> SequenceReading:
        residues, attention = (torch.as_tensor(a, device=self.head.bias.device) for a in embedding)
        return SequenceReading(
            self.summary(residues.float()), attention, *_contact_graph(attention)
        )

    def forward(self, reading: SequenceReading, rows: slice, columns: slice) -> Tensor:
        """Logits (rows, columns, bins)."""
        summary, attention, walks, contacts = reading
        summand, factor = self.residue(summary).chunk(2, -1)
        index, held = torch.arange(len(summary), device=summary.device), contacts.sqrt()
        context = torch.broadcast_tensors(
            held[rows, None] + held[columns] - 1,
            held[rows, None] * held[columns],
            3 * held.mean() - 2,
            held.new_full((), math.log(min(len(held), 500) / 180)),
        )
        pairs = self.attention(attention[rows, columns].float())
        pairs += self.graph(torch.cat([walks[rows, columns], torch.stack(context, -1)], -1))
        separation = separation_classes(index[rows], index[columns])
        pairs += looked_up(self.separation.weight, separation)
        pairs += summand[rows, None] + summand[columns] + factor[rows, None] * factor[columns]
        maps = self.resnet(self.narrow(pairs.relu_())[None].permute(0, 3, 1, 2))
        return self.head(maps[0].permute(1, 2, 0))

    @torch.no_grad()
    def predict(self, embedding: SequenceEmbedding) -> tuple[Tensor, Distogram]:
        """The embedding's summary (L, SUMMARY_WIDTH) and the whole distance map."""
        reading = self.read(embedding)
        size = len(reading.summary)
        probabilities = torch.empty(size, size, DISTANCE_BINS, dtype=torch.float16)
        for rows, columns in upper_tiles(size, self.resnet.reach, TILE):
            logits = self(reading, rows.read, columns.read)[rows.trim, columns.trim]
            tile = logits.softmax(-1).half().cpu()
            probabilities[rows.kept, columns.kept] = tile
            probabilities[columns.kept, rows.kept] = tile.transpose(0, 1)
        return reading.summary, Distogram(probabilities.numpy())
