"""From residue vectors to the estogram and the mask: a dilated 2D ResNet.

Inputs and kernels are symmetric, so the output is too. Any rectangle of the map can therefore be
computed without its mirror image, which halves both training and prediction.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ..prediction.estogram import BINS, LDDT_RADIUS
from .tensors import Features, region_means, rows_of

VECTORS = 4
SEPARATIONS = 24
DISTANCE_KNOTS = 10


class SymmetricBlock(nn.Module):
    """A residual block on (maps, rows, columns, channels) that commutes with transposing a map."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.spread = nn.Conv2d(width, width // 2, 3)
        self.mix = nn.Linear(width // 2, width)

    def forward(self, pairs: Tensor) -> Tensor:
        kernel = (self.spread.weight + self.spread.weight.mT) * 0.5**0.5
        spread = nn.functional.conv2d(
            pairs.relu().permute(0, 3, 1, 2),
            kernel,
            self.spread.bias,
            padding=self.dilation,
            dilation=self.dilation,
        )
        return self.mix(spread.relu_().permute(0, 2, 3, 1)).add_(pairs)


class ResNet(nn.Sequential):
    def __init__(self, width: int, dilations: tuple[int, ...]) -> None:
        super().__init__(*(SymmetricBlock(width, dilation) for dilation in dilations))
        self.reach = sum(dilations)


def separation_classes(rows: Tensor, columns: Tensor) -> Tensor:
    """One class for each separation up to 11, then classes that widen up to about 200."""
    separation = (rows[..., None] - columns[..., None, :]).abs()
    wide = 12 + (4 * torch.log(separation.clamp(min=12) / 11.9)).long()
    return torch.where(separation < 12, separation, wide.clamp(max=SEPARATIONS - 1))


class PairNetwork(nn.Module):
    """Reads several rectangles at once: every input has a leading axis of maps."""

    knots: Tensor

    def __init__(
        self,
        node_width: int,
        width: int,
        dilations: tuple[int, ...],
        oriented: bool,
        across: bool,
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
        self.across = nn.Parameter(torch.zeros(hidden)) if across else None
        self.geometry = nn.Linear(DISTANCE_KNOTS + 4 + 2 * VECTORS, hidden)
        self.language = nn.Linear(extra, hidden, bias=False) if extra else None
        self.heed = nn.Linear(node_width, VECTORS * pulls) if pulls else None
        self.narrow = nn.Linear(hidden, width)
        self.resnet = ResNet(width, dilations)
        self.head = nn.Linear(width, BINS + 2)
        self.register_buffer("knots", torch.linspace(1.6, 4.0, DISTANCE_KNOTS), persistent=False)

    def sides(self, nodes: Tensor, features: Features) -> Features:
        """What each residue brings to its pairs.

        `vectors` (L, n, 3) turn with the model: where the residue should move, or is free to.
        """
        summand, factor = self.residue(nodes).chunk(2, -1)
        turned = self.vectors(nodes).view(-1, 2 * VECTORS, 3) @ features["frames"]
        own, shared = (turned * float(self.oriented)).chunk(2, 1)
        regional = region_means(shared.flatten(1), features).view(-1, VECTORS, 3)
        if self.heed is not None:
            own = own + self.heed(nodes).view(nodes.shape[0], VECTORS, -1) @ features["pulls"]
        return {"summand": summand, "factor": factor, "vectors": own + 2 * regional}

    def _geometry(self, rectangle: Features) -> tuple[Tensor, Tensor]:
        between = rectangle["row_points"][:, :, None] - rectangle["column_points"][:, None]
        distance = between.square().sum(-1, keepdim=True).sqrt()
        direction = between / (distance + 0.1)
        outward = direction @ rectangle["row_vectors"].mT
        inward = -(direction.transpose(1, 2) @ rectangle["column_vectors"].mT).transpose(1, 2)
        total = rectangle["row_mobility"][:, :, None] + rectangle["column_mobility"][:, None]
        strain = (total - 2 * rectangle["covariance"]).clamp(min=0)
        logarithm = torch.log(distance.clamp(max=100) + 1)
        fixed = [
            (1 - ((logarithm - self.knots) * 2.5).abs()).relu(),
            logarithm - 3,
            distance.clamp(max=80) / 20 - 1,
            torch.stack([torch.log(strain + 0.02) + 0.5, 2 * strain / (total + 0.01) - 2], -1),
        ]
        parts = [torch.cat(fixed, -1).to(outward), outward + inward, outward.abs() + inward.abs()]
        return torch.cat(parts, -1), distance[..., 0]

    def forward(self, rectangle: Features) -> tuple[Tensor, Tensor]:
        """Logits of the estogram (maps, rows, columns, 15) and of the mask (maps, rows, columns).

        A rectangle's rows are of one chain, and so are its columns.
        """
        geometry, distance = self._geometry(rectangle)
        pairs = self.geometry(geometry)
        separation = separation_classes(rectangle["row_position"], rectangle["column_position"])
        row_summand = rectangle["row_summand"]
        if self.across is not None:
            across = rectangle["row_chains"][:, :1] != rectangle["column_chains"][:, :1]
            row_summand = row_summand + (across[..., None] * self.across).to(pairs)
        pairs += rows_of(self.separation.weight.to(pairs), separation)
        pairs += row_summand[:, :, None]
        pairs += rectangle["column_summand"][:, None]
        pairs.addcmul_(rectangle["row_factor"][:, :, None], rectangle["column_factor"][:, None])
        if self.language is not None:
            pairs += self.language(rectangle["pair_language"])
        output = self.head(self.resnet(self.narrow(pairs.relu_()))).float()
        estogram, bias, trust = output.split([BINS, 1, 1], -1)
        margin = torch.asinh(LDDT_RADIUS - distance)
        return estogram, bias[..., 0] + (1 + trust[..., 0]).abs() * margin
