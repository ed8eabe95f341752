"""The corrector: a network that says where each atom of a model should move.

Its answer is a best guess for every atom by itself, so the bonds between them are not sound.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from ..features.atoms import ATOM_KINDS
from .encoder import Encoder
from .features import ATOM_WIDTH, EDGE_WIDTHS, NODE_WIDTHS, Features
from .pairs import SEPARATIONS, separation_classes
from .sequence_fit import SequenceFit
from .weights import fill, reading_weights, tensors_of, write_weights

WIDTH, PAIR_WIDTH, ATOM_HIDDEN, VECTORS = 128, 32, 96, 4
REACH = 14.0  # Å between the Cβ atoms of residues that push or pull each other


class Corrector(nn.Module):
    def __init__(self, dropout: float = 0.0) -> None:
        super().__init__()
        self.fit = SequenceFit()
        self.encoder = Encoder(NODE_WIDTHS, EDGE_WIDTHS, WIDTH, 48, 4, dropout)
        self.residue = nn.Linear(WIDTH, 3 * PAIR_WIDTH)
        self.vectors = nn.Linear(WIDTH, 3 * VECTORS)
        self.separation = nn.Embedding(SEPARATIONS, PAIR_WIDTH)
        self.geometry = nn.Linear(8 + 6, PAIR_WIDTH)
        self.force = nn.Linear(PAIR_WIDTH, VECTORS)
        self.kind = nn.Embedding(ATOM_KINDS, 2 * ATOM_HIDDEN)
        self.owner = nn.Linear(WIDTH + 6 * VECTORS, ATOM_HIDDEN)
        self.environment = nn.Linear(ATOM_WIDTH, ATOM_HIDDEN)
        self.move = nn.Sequential(
            nn.SiLU(), nn.Linear(ATOM_HIDDEN, 48), nn.SiLU(), nn.Linear(48, 3 + 1 + 2 * VECTORS)
        )
        for embedding in (self.separation, self.kind):
            nn.init.normal_(embedding.weight, std=0.2)
        for parameter in self.move[-1].parameters():
            nn.init.zeros_(parameter)

    def _pulls(self, nodes: Tensor, features: Features) -> Tensor:
        """(L, n, 3): vectors that sum what each residue's surroundings ask of it."""
        points, frames, position = features["points"], features["frames"], features["position"]
        distance = torch.cdist(points, points).fill_diagonal_(REACH)
        i, j = torch.nonzero(distance < REACH).T
        distance = distance[i, j, None]
        toward = (points[j] - points[i]) / (distance + 0.1)
        shape = [
            (1 - (distance / 1.4 - torch.arange(3, 11, device=i.device)).abs()).relu(),
            (frames[i] * toward[:, None]).sum(-1),
            (frames[j] * toward[:, None]).sum(-1),
        ]
        own, other, factor = (part.contiguous() for part in self.residue(nodes).chunk(3, -1))
        pairs = self.geometry(torch.cat(shape, -1))
        pairs += self.separation(separation_classes(position, position)[i, j])
        pairs += own.index_select(0, i) + other.index_select(0, j)
        pairs += factor.index_select(0, i) * factor.index_select(0, j)
        force = self.force(pairs.relu_()) * ((REACH - distance) / 3).clamp(max=1)
        pulls = self.vectors(nodes).view(-1, VECTORS, 3) @ frames
        pulls = pulls.index_add(0, i, force[..., None] * toward[:, None] / 6)
        # Residues move with their stretch of chain, and with their region.
        along = torch.exp(-(position[:, None] - position).square() / 12) / 6
        flat = pulls.flatten(1)
        spread = torch.cat([along @ flat, 2 * features["region"] @ flat], 1).view(len(flat), -1, 3)
        return torch.cat([pulls[:, :2], spread[:, :VECTORS], spread[:, -2:]], 1)

    def forward(self, features: Features) -> Tensor:
        """(atoms, 3): each atom's move in Å, in the order of `atom_kind`."""
        nodes, frames = self.encoder(features), features["frames"]
        residue, environment = features["atom_residue"], features["atom_environment"]
        pulls = self._pulls(nodes, features) @ frames.mT
        scale, shift = self.kind(features["atom_kind"]).chunk(2, -1)
        hidden = self.owner(torch.cat([nodes, pulls.flatten(1)], -1)).index_select(0, residue)
        hidden = (hidden + self.environment(environment)) * (1 + scale) + shift
        own, inward, shares = self.move(hidden).split([3, 1, 2 * VECTORS], -1)
        move = own + inward * environment[:, -5:-2]
        move = move + ((shares[..., None] + 0.02) * pulls.index_select(0, residue)).sum(1)
        return (move[..., None] * frames[residue]).sum(1)


def save_correctors(correctors: Sequence[Corrector], path: Path) -> None:
    """They must share their sequence fit."""
    write_weights(path, tensors_of(correctors), correctors=len(correctors))


@lru_cache(maxsize=1)
def load_correctors(path: Path) -> list[Corrector]:
    with reading_weights(path, "corrector weights") as (description, tensors):
        correctors = [Corrector().eval() for _ in range(description["correctors"])]
        fill(correctors, tensors)
    return correctors


@torch.no_grad()
def mean_moves(correctors: Sequence[Corrector], features: Features) -> Tensor:
    features = features | {"node_fit": correctors[0].fit.node_features(features)}
    return torch.stack([corrector(features) for corrector in correctors]).mean(0)
