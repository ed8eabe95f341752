"""The corrector: a network that says where each atom of a model should move.

Its answer is a best guess for every atom by itself, so the bonds between them are not sound.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..features.arrays import ATOM_WIDTH, EDGE_WIDTHS, NODE_WIDTHS
from ..features.atoms import ATOM_KINDS
from .encoder import Encoder
from .ensemble import fill, tensors_of
from .pairs import SEPARATIONS, separation_classes
from .registry import shipped_weights
from .sequence_fit import SequenceFit
from .single_chain.inputs import GROUPS, chain_arrays
from .tensors import Features, as_tensors, region_means
from .weights import blaming, read_weights, write_weights

WIDTH, PAIR_WIDTH, ATOM_HIDDEN, VECTORS = 128, 32, 96, 4
REACH = 14.0  # Å between the Cβ atoms of residues that push or pull each other


class Corrector(nn.Module):
    def __init__(self, dropout: float = 0.0) -> None:
        super().__init__()
        self.fit = SequenceFit(surroundings=False)
        nodes = {group: NODE_WIDTHS[group] for group in GROUPS}
        edges = {group: EDGE_WIDTHS[group] for group in GROUPS if group in EDGE_WIDTHS}
        self.encoder = Encoder(nodes, edges, WIDTH, 48, 4, dropout)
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
        spread = torch.cat([along @ flat, 2 * region_means(flat, features)], 1).view(
            len(flat), -1, 3
        )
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
        move = own + inward * features["atom_offset_from_ca"]
        move = move + ((shares[..., None] + 0.02) * pulls.index_select(0, residue)).sum(1)
        return (move[..., None] * frames[residue]).sum(1)


def save_correctors(correctors: Sequence[Corrector], path: Path) -> None:
    """They must share their sequence fit."""
    write_weights(path, tensors_of(correctors), correctors=len(correctors))


@lru_cache(maxsize=1)
def load_correctors(path: Path) -> list[Corrector]:
    with blaming(path, "corrector weights"):
        description, tensors = read_weights(path)
        correctors = [Corrector().eval() for _ in range(description["correctors"])]
        fill(correctors, tensors)
    return correctors


@torch.no_grad()
def predicted_moves(sequence: str, xyz: NDArray[np.floating]) -> NDArray[np.float32]:
    """Return the shipped correctors' mean move of each atom of one chain, (L, 14, 3) in Å.

    An absent atom's move is 0. The correctors see nothing of the chain's surroundings.
    """
    correctors = load_correctors(shipped_weights("corrector"))
    features = as_tensors(chain_arrays(sequence, xyz.astype(np.float32)))
    features |= correctors[0].fit.read(features)
    moves = np.zeros(xyz.shape, np.float32)
    moves[~np.isnan(xyz[..., 0])] = torch.stack([each(features) for each in correctors]).mean(0)
    return moves
