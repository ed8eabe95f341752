"""A distance map from the sequence alone, on top of the language model."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .distogram import DISTANCE_BINS, Distogram
from .esm import EMBEDDING_WIDTH, PAIR_CHANNELS, SequenceEmbedding
from .pairs import SEPARATIONS, ResNet, separation_classes
from .tiles import upper_tiles

SUMMARY_WIDTH = 48
WIDTH = 32


class DistanceHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        hidden = 2 * WIDTH
        self.summary = nn.Sequential(
            nn.LayerNorm(EMBEDDING_WIDTH),
            nn.Dropout(0.1),
            nn.Linear(EMBEDDING_WIDTH, 128),
            nn.SiLU(),
            nn.Linear(128, SUMMARY_WIDTH),
            nn.LayerNorm(SUMMARY_WIDTH, elementwise_affine=False),
        )
        self.residue = nn.Linear(SUMMARY_WIDTH, 2 * hidden)
        self.attention = nn.Linear(PAIR_CHANNELS, hidden)
        self.separation = nn.Embedding(SEPARATIONS, hidden)
        nn.init.normal_(self.separation.weight, std=0.3)
        self.narrow = nn.Linear(hidden, WIDTH)
        self.resnet = ResNet(WIDTH, (1, 2, 4, 8, 1))
        self.head = nn.Linear(WIDTH, DISTANCE_BINS)

    def forward(self, summary: Tensor, attention: Tensor, rows: slice, columns: slice) -> Tensor:
        """Logits (rows, columns, bins), from `self.summary` of the embedding."""
        summand, factor = self.residue(summary).chunk(2, -1)
        index = torch.arange(len(summary), device=summary.device)
        pairs = self.attention(attention[rows, columns].float())
        separation = separation_classes(index[rows], index[columns])
        pairs += self.separation.weight.index_select(0, separation.flatten()).view_as(pairs)
        pairs += summand[rows, None] + summand[columns] + factor[rows, None] * factor[columns]
        return self.head(self.resnet(self.narrow(pairs.relu_())))

    @torch.no_grad()
    def predict(self, embedding: SequenceEmbedding) -> tuple[Tensor, Distogram]:
        """The embedding's summary (L, SUMMARY_WIDTH) and the whole distance map."""
        device = self.head.weight.device
        summary = self.summary(torch.as_tensor(embedding.residues, device=device).float())
        attention = torch.as_tensor(embedding.pairs, device=device)
        size = len(summary)
        probabilities = torch.empty(size, size, DISTANCE_BINS, dtype=torch.float16)
        for rows, columns in upper_tiles(size, self.resnet.reach):
            logits = self(summary, attention, rows.read, columns.read)[rows.trim, columns.trim]
            tile = logits.softmax(-1).half().cpu()
            probabilities[rows.kept, columns.kept] = tile
            probabilities[columns.kept, rows.kept] = tile.transpose(0, 1)
        return summary, Distogram(probabilities.numpy())
