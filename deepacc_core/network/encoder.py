"""From each residue's atoms and neighbours to one vector per residue."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor, nn

from ..amino_acids import ATOM_SLOTS, CB
from ..features.arrays import ATOM_WIDTH, FOREIGN_ATOM_WIDTH
from ..features.atoms import ATOM_KINDS
from .tensors import Features, looked_up, region_means, rows_of, with_empty_row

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
        scale, shift = (looked_up(half, kind) for half in self.kind.weight.to(hidden).chunk(2, -1))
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

    def speak(self, nodes: Tensor) -> Features:
        """What each residue tells its edges (`own`), and tells others (`said_...`)."""
        own, other, along, around, overall = self.roles(self.norm(nodes)).split(self.sizes, -1)
        return {
            "own": own,
            "said_edges": other,
            "said_stretch": along,
            "said_region": around,
            "said_overall": overall.relu(),
        }

    def forward(self, gates: Tensor, features: Features) -> tuple[Tensor, Tensor]:
        nodes, along = features["nodes"], features["said_stretch"]
        messages = self.edge(features["edges"])
        messages += rows_of(features["said_edges"], features["neighbours"])
        messages += features["own"][:, None]
        messages = messages.relu_()
        size = nodes.shape[0]
        heard = [
            (gates @ messages).flatten(1),
            (rows_of(along, features["stretches"]) * self.stretch.T.to(along)).sum(1).to(along),
            region_means(features["said_region"], features, size=size),
            region_means(features["said_overall"], features, wide=True, size=size),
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
        for stage in range(len(self.layers)):
            features = features | self.advance(stage, features)
            features["said_stretch"] = with_empty_row(features["said_stretch"])
        return self.advance(len(self.layers), features)["encoded"]

    def advance(self, stage: int, features: Features) -> Features:
        """Stage 0 reads the inputs, and each later one is a layer. The last gives `encoded`.

        A stage can take a few of the residues at a time, as long as what the one before has `said_`
        is given for all of them, with a row of zeros after.
        """
        if stage == 0:
            state = self._embedded(features)
        else:
            gates = features["gates"][:, GATES * (stage - 1) : GATES * stage]
            nodes, messages = self.layers[stage - 1](gates, features)
            if stage == len(self.layers):
                return {"encoded": self.norm(nodes)}
            state = {"nodes": nodes, "edges": features["edges"] + messages}
        return state | cast(MessageLayer, self.layers[stage]).speak(state["nodes"])

    def _embedded(self, features: Features) -> Features:
        nodes, edges = self.nodes(features), self.edges(features).relu_()
        if self.atoms is not None:
            nodes = nodes + self.atoms(features)
        nodes, envelope = self.dropout(nodes).float(), self.dropout(features["envelope"]).to(edges)
        gates = (self.gates(edges) * (envelope[..., None] / 8)).mT.contiguous()
        return {"nodes": nodes, "edges": edges, "gates": gates}
