"""From each residue's atoms and neighbours to one vector per residue."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ..amino_acids import ATOM_SLOTS, CB
from ..features.arrays import ATOM_WIDTH, FOREIGN_ATOM_WIDTH
from ..features.atoms import ATOM_KINDS
from .tensors import Features, along_chain, region_means, rows_of

GATES = 3
CONTEXT_WIDTH = 32


class GroupedInput(nn.Module):
    """A linear layer over feature groups, so that groups can be left out or added later."""

    def __init__(self, prefix: str, widths: Mapping[str, int], width: int) -> None:
        super().__init__()
        self.prefix = prefix
        scale = sum(widths.values()) ** -0.5
        self.weights = nn.ParameterDict(
            {group: torch.randn(width, size) * scale for group, size in widths.items()}
        )
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, features: Features) -> Tensor:
        joined = torch.cat([features[self.prefix + group] for group in self.weights], -1)
        return nn.functional.linear(joined, torch.cat(list(self.weights.values()), 1), self.bias)


class AtomPooling(nn.Module):
    """Judges each atom's surroundings for its kind, then sums over N, CA, C, O and side chain."""

    def __init__(self, width: int, foreign: bool, hidden: int = 48, pooled: int = 24) -> None:
        super().__init__()
        self.kind = nn.Embedding(ATOM_KINDS, 2 * hidden)
        nn.init.normal_(self.kind.weight, std=0.1)
        self.environment = nn.Linear(ATOM_WIDTH, hidden)
        self.foreign = nn.Linear(FOREIGN_ATOM_WIDTH, hidden, bias=False) if foreign else None
        self.judge = nn.Linear(hidden, pooled)
        self.output = nn.Linear((CB + 1) * pooled, width)

    def forward(self, features: Features) -> Tensor:
        kind, size = features["atom_kind"], features["types"].shape[0]
        hidden = self.environment(features["atom_environment"])
        if self.foreign is not None:
            hidden = hidden + self.foreign(features["atom_foreign"])
        scale, shift = (rows_of(half, kind) for half in self.kind.weight.to(hidden).chunk(2, -1))
        judged = self.judge(torch.addcmul(hidden + shift, hidden, scale).relu_()).relu_()
        part = features["atom_residue"] * (CB + 1) + (kind % ATOM_SLOTS).clamp(max=CB)
        pooled = judged.new_zeros(size * (CB + 1), judged.shape[1]).index_add(0, part, judged)
        return self.output(pooled.view(size, -1))


class MessageLayer(nn.Module):
    """Updates a residue from its contacts, its stretch of chain and its region."""

    def __init__(self, width: int, edge_width: int, dropout: float) -> None:
        super().__init__()
        self.sizes = [edge_width, edge_width, CONTEXT_WIDTH, CONTEXT_WIDTH, CONTEXT_WIDTH]
        self.norm = nn.LayerNorm(width)
        self.roles = nn.Linear(width, sum(self.sizes))
        self.edge = nn.Linear(edge_width, edge_width, bias=False)
        self.stretch = nn.Parameter(torch.randn(CONTEXT_WIDTH, 9) / 3)
        self.update = nn.Linear(GATES * edge_width + 3 * CONTEXT_WIDTH, width)
        self.transition = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, nodes: Tensor, edges: Tensor, gates: Tensor, features: Features
    ) -> tuple[Tensor, Tensor]:
        own, other, along, around, overall = self.roles(self.norm(nodes)).split(self.sizes, -1)
        messages = self.edge(edges)
        messages += rows_of(other, features["neighbours"])
        messages += own[:, None]
        messages = messages.relu_()
        heard = [
            (gates @ messages).flatten(1),
            (along_chain(along, features) * self.stretch.T.to(along)).sum(1).to(along),
            region_means(around, features),
            region_means(overall.relu(), features, wide=True),
        ]
        nodes = nodes + self.dropout(self.update(torch.cat(heard, -1)))
        return nodes + self.dropout(self.transition(nodes)), messages


class Encoder(nn.Module):
    def __init__(
        self,
        node_widths: Mapping[str, int],
        edge_widths: Mapping[str, int],
        width: int,
        edge_width: int,
        layers: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.nodes = GroupedInput("node_", node_widths, width)
        self.edges = GroupedInput("edge_", edge_widths, edge_width)
        self.atoms = (
            AtomPooling(width, "surroundings" in node_widths) if "atoms" in node_widths else None
        )
        self.gates = nn.Linear(edge_width, GATES * layers)
        nn.init.constant_(self.gates.bias[::GATES], 1)
        self.layers = nn.ModuleList(MessageLayer(width, edge_width, dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, features: Features) -> Tensor:
        nodes, edges = self.nodes(features), self.edges(features).relu_()
        if self.atoms is not None:
            nodes = nodes + self.atoms(features)
        nodes, envelope = self.dropout(nodes).float(), self.dropout(features["envelope"]).to(edges)
        gates = (self.gates(edges) * (envelope[..., None] / 8)).mT.contiguous()
        for layer, gate in zip(self.layers, gates.split(GATES, 1), strict=True):
            nodes, messages = layer(nodes, edges, gate, features)
            if layer is not self.layers[-1]:
                edges = edges + messages
        return self.norm(nodes)
