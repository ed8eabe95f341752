"""From residue vectors to each atom's best guess at where it should move."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ..features.arrays import ATOM_WIDTH
from ..features.atoms import ATOM_KINDS
from ..features.pairs import FORCE_REACH
from .pairs import SEPARATIONS, separation_class
from .tensors import Features, looked_up, region_means, rows_of, with_empty_row

PAIR_WIDTH, VECTORS = 32, 4


class CorrectionHead(nn.Module):
    """Reads the `force_arrays` beside the encoder's own."""

    def __init__(self, node_width: int, hidden: int = 160) -> None:
        super().__init__()
        self.residue = nn.Linear(node_width, 3 * PAIR_WIDTH)
        self.vectors = nn.Linear(node_width, 3 * VECTORS)
        self.separation = nn.Embedding(SEPARATIONS, PAIR_WIDTH)
        self.geometry = nn.Linear(8 + 6, PAIR_WIDTH)
        self.force = nn.Linear(PAIR_WIDTH, VECTORS)
        self.kind = nn.Embedding(ATOM_KINDS, 2 * hidden)
        self.owner = nn.Linear(node_width + 6 * VECTORS, hidden)
        self.environment = nn.Linear(ATOM_WIDTH, hidden)
        output = nn.Linear(hidden // 2, 3 + 1 + 2 * VECTORS)
        self.move = nn.Sequential(nn.SiLU(), nn.Linear(hidden, hidden // 2), nn.SiLU(), output)
        for embedding in (self.separation, self.kind):
            nn.init.normal_(embedding.weight, std=0.2)
        for parameter in output.parameters():
            nn.init.zeros_(parameter)

    def _pulls(self, nodes: Tensor, features: Features) -> Tensor:
        """(L, n, 3): vectors that sum what each residue's surroundings ask of it."""
        points, frames, position = features["points"], features["frames"], features["position"]
        i, j = features["force_on"], features["force_from"]
        between = points[j] - points[i]
        distance = between.norm(dim=1, keepdim=True)
        toward = between / (distance + 0.1)
        shape = [
            (1 - (distance / 1.4 - torch.arange(3, 11, device=i.device)).abs()).relu(),
            (frames[i] * toward[:, None]).sum(-1),
            (frames[j] * toward[:, None]).sum(-1),
        ]
        own, other, factor = self.residue(nodes).chunk(3, -1)
        pairs = self.geometry(torch.cat(shape, -1)) + rows_of(own, i) + rows_of(other, j)
        separation = separation_class(position[i] - position[j])
        pairs = pairs + looked_up(self.separation.weight.to(pairs), separation)
        pairs = torch.addcmul(pairs, rows_of(factor, i), rows_of(factor, j))
        force = self.force(pairs.relu()) * ((FORCE_REACH - distance) / 3).clamp(max=1)
        pulls = (self.vectors(nodes).view(-1, VECTORS, 3) @ frames).float()
        pulls = pulls.index_add(0, i, force[..., None] * toward[:, None] / 6)
        # Residues move with their stretch of chain, and with their region.
        flat, along = pulls.flatten(1), features["force_stretches"]
        steps = rows_of(with_empty_row(position[:, None]), along) - position[:, None, None]
        shares = torch.exp(-steps.square() / 12) / 6
        with_stretch = (shares * rows_of(with_empty_row(flat), along)).sum(1).view_as(pulls)
        with_region = 2 * region_means(flat, features).view_as(pulls)
        return torch.cat([pulls[:, :2], with_stretch, with_region[:, -2:]], 1)

    def forward(self, nodes: Tensor, features: Features) -> Tensor:
        """(atoms, 3): each atom's move in Å, in the order of `atom_kind`."""
        frames, residue = features["frames"], features["atom_residue"]
        pulls = (self._pulls(nodes, features) @ frames.mT).flatten(1)
        hidden = rows_of(self.owner(torch.cat([nodes, pulls], -1)), residue)
        hidden = hidden + self.environment(features["atom_environment"])
        scale, shift = looked_up(self.kind.weight.to(hidden), features["atom_kind"]).chunk(2, -1)
        outputs = self.move(torch.addcmul(hidden + shift, hidden, scale)).float()
        own, inward, shares = outputs.split([3, 1, 2 * VECTORS], -1)
        pulled = (shares[..., None] + 0.02) * rows_of(pulls, residue).unflatten(1, (-1, 3))
        move = own + inward * features["atom_offset_from_ca"] + pulled.sum(1)
        return (move[..., None] * frames[residue]).sum(1)
