"""From residue vectors to the estogram and the mask: a dilated 2D ResNet.

Inputs and kernels are symmetric, so the output is too. Any rectangle of the map can therefore be
computed without its mirror image, which halves both training and prediction.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..prediction.estogram import BINS, LDDT_RADIUS
from .features import Features

VECTORS = 4
SEPARATIONS = 24
DISTANCE_KNOTS = 10


class SymmetricBlock(nn.Module):
    """A residual block on (rows, columns, channels) that commutes with transposing the map."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.spread = nn.Conv2d(width, width // 2, 3)
        self.mix = nn.Linear(width // 2, width)

    def forward(self, pairs: Tensor) -> Tensor:
        kernel = (self.spread.weight + self.spread.weight.mT) * 0.5**0.5
        spread = nn.functional.conv2d(
            pairs.relu()[None].permute(0, 3, 1, 2),
            kernel,
            self.spread.bias,
            padding=self.dilation,
            dilation=self.dilation,
        )
        return self.mix(spread.relu_().permute(0, 2, 3, 1).squeeze(0)).add_(pairs)


class ResNet(nn.Sequential):
    def __init__(self, width: int, dilations: tuple[int, ...]) -> None:
        super().__init__(*(SymmetricBlock(width, dilation) for dilation in dilations))
        self.reach = sum(dilations)


def separation_classes(rows: Tensor, columns: Tensor) -> Tensor:
    """One class for each separation up to 11, then classes that widen up to about 200."""
    separation = (rows[:, None] - columns).abs()
    wide = 12 + (4 * torch.log(separation.clamp(min=12) / 11.9)).long()
    return torch.where(separation < 12, separation, wide.clamp(max=SEPARATIONS - 1))


class Residues(NamedTuple):
    """What each residue brings to its pairs."""

    summand: Tensor
    factor: Tensor
    vectors: Tensor  # (L, n, 3), turning with the model


class PairNetwork(nn.Module):
    knots: Tensor

    def __init__(
        self,
        node_width: int,
        width: int,
        dilations: tuple[int, ...],
        oriented: bool,
        extra: int = 0,
        pulls: int = 0,
    ) -> None:
        super().__init__()
        hidden = 3 * width // 2
        self.oriented = oriented
        self.residue = nn.Linear(node_width, 2 * hidden)
        self.vectors = nn.Linear(node_width, 2 * VECTORS * 3)
        self.separation = nn.Embedding(SEPARATIONS, hidden)
        nn.init.normal_(self.separation.weight, std=0.2)
        self.geometry = nn.Linear(DISTANCE_KNOTS + 4 + 2 * VECTORS, hidden)
        self.language = nn.Linear(extra, hidden, bias=False) if extra else None
        self.heed = nn.Linear(node_width, VECTORS * pulls) if pulls else None
        self.narrow = nn.Linear(hidden, width)
        self.resnet = ResNet(width, dilations)
        self.head = nn.Linear(width, BINS + 2)
        self.register_buffer("knots", torch.linspace(1.6, 4.0, DISTANCE_KNOTS), persistent=False)

    def prepare(self, nodes: Tensor, features: Features) -> Residues:
        """Among the outputs are directions: where each residue should move, or is free to."""
        summand, factor = self.residue(nodes).chunk(2, -1)
        turned = self.vectors(nodes).view(len(nodes), -1, 3) @ features["frames"]
        own, shared = (turned * float(self.oriented)).chunk(2, 1)
        regional = (features["region"] @ shared.flatten(1)).view_as(shared)
        if self.heed is not None:
            own = own + self.heed(nodes).view(len(nodes), VECTORS, -1) @ features["pulls"]
        return Residues(summand, factor, own + 2 * regional)

    def _geometry(
        self, residues: Residues, features: Features, rows: slice, columns: slice
    ) -> tuple[Tensor, Tensor]:
        points, covariance = features["points"], features["covariance"]
        between = points[rows, None] - points[columns]
        distance = between.norm(dim=-1, keepdim=True)
        direction = between / (distance + 0.1)
        outward = direction @ residues.vectors[rows].mT
        inward = -(direction.transpose(0, 1) @ residues.vectors[columns].mT).transpose(0, 1)
        mobility = covariance.diagonal()
        total = mobility[rows, None] + mobility[columns]
        strain = (total - 2 * covariance[rows, columns]).clamp(min=0)
        logarithm = torch.log(distance.clamp(max=100) + 1)
        parts = [
            (1 - ((logarithm - self.knots) * 2.5).abs()).relu(),
            logarithm - 3,
            distance.clamp(max=80) / 20 - 1,
            torch.stack([torch.log(strain + 0.02) + 0.5, 2 * strain / (total + 0.01) - 2], -1),
            outward + inward,
            outward.abs() + inward.abs(),
        ]
        return torch.cat(parts, -1), distance[..., 0]

    def forward(
        self, residues: Residues, features: Features, rows: slice, columns: slice
    ) -> tuple[Tensor, Tensor]:
        """Logits of the estogram (rows, columns, 15) and of the mask (rows, columns)."""
        geometry, distance = self._geometry(residues, features, rows, columns)
        position = features["position"]
        separation = separation_classes(position[rows], position[columns])
        pairs = self.geometry(geometry)
        pairs += self.separation.weight.index_select(0, separation.flatten()).view_as(pairs)
        pairs += residues.summand[rows, None]
        pairs += residues.summand[columns]
        pairs.addcmul_(residues.factor[rows, None], residues.factor[columns])
        if self.language is not None:
            pairs += self.language(features["pair_language"][rows, columns].float())
        output = self.head(self.resnet(self.narrow(pairs.relu_())))
        estogram, bias, trust = output.split([BINS, 1, 1], -1)
        margin = torch.asinh(LDDT_RADIUS - distance)
        return estogram, bias[..., 0] + (1 + trust[..., 0]).abs() * margin
