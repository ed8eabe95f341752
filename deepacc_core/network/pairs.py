"""From residue vectors to the estogram and the mask: a dilated 2D ResNet.

Inputs and kernels are symmetric, so the output is too. Any rectangle of the map can therefore be
computed without its mirror image, which halves both training and prediction.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from ..prediction.estogram import BINS, LDDT_RADIUS
from .tensors import Features, looked_up, region_means

VECTORS = 4
SEPARATIONS = 24
DISTANCE_KNOTS = 10


def over_channels(layer: nn.Linear, maps: Tensor) -> Tensor:
    """The layer applied to each pair of (maps, channels, rows, columns)."""
    return nn.functional.conv2d(maps, layer.weight[..., None, None], layer.bias)


class SymmetricBlock(nn.Module):
    """A residual block on (maps, channels, rows, columns) that commutes with transposing a map."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.spread = nn.Conv2d(width, width // 2, 3)
        self.mix = nn.Linear(width // 2, width)

    def forward(self, pairs: Tensor) -> Tensor:
        kernel = (self.spread.weight + self.spread.weight.mT) * 0.5**0.5
        spread = nn.functional.conv2d(
            pairs.relu(), kernel, self.spread.bias, padding=self.dilation, dilation=self.dilation
        )
        return over_channels(self.mix, spread.relu_()).add_(pairs)


class ResNet(nn.Sequential):
    def __init__(self, width: int, dilations: tuple[int, ...]) -> None:
        super().__init__(*(SymmetricBlock(width, dilation) for dilation in dilations))
        self.dilations, self.reach = dilations, sum(dilations)


def separation_class(offset: Tensor) -> Tensor:
    """One class for each separation up to 11, then classes that widen up to about 200."""
    separation = offset.abs()
    wide = 12 + (4 * torch.log(separation.clamp(min=12) / 11.9)).long()
    return torch.where(separation < 12, separation, wide.clamp(max=SEPARATIONS - 1))


def separation_classes(rows: Tensor, columns: Tensor) -> Tensor:
    return separation_class(rows[..., None] - columns[..., None, :])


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
        """Features (maps, n, rows, columns), and the distances (maps, 1, rows, columns)."""
        between = rectangle["row_points"].mT[..., None] - rectangle["column_points"].mT[:, :, None]
        distance = between.square().sum(1, keepdim=True).sqrt()
        direction = (between / (distance + 0.1))[:, :, None]
        outward = (direction * rectangle["row_vectors"].permute(0, 3, 2, 1)[..., None]).sum(1)
        along = rectangle["column_vectors"].permute(0, 3, 2, 1)[:, :, :, None]
        inward = (direction * -along).sum(1)
        total = rectangle["row_mobility"][:, :, None] + rectangle["column_mobility"][:, None]
        strain = (total - 2 * rectangle["covariance"]).relu()
        logarithm = torch.log(distance.clamp(max=100) + 1)
        parts = [
            (1 - (2.5 * logarithm - 2.5 * self.knots[:, None, None]).abs()).relu(),
            logarithm - 3,
            distance.clamp(max=80) / 20 - 1,
            torch.stack([torch.log(strain + 0.02) + 0.5, 2 * strain / (total + 0.01) - 2], 1),
            outward + inward,
            outward.abs() + inward.abs(),
        ]
        return torch.cat(parts, 1), distance

    def _of_both(self, rectangle: Features) -> Tensor:
        """(maps, n, rows, columns): the residues' summands plus the product of their factors."""
        summand, ones = rectangle["row_summand"], torch.ones_like
        if self.across is not None:
            across = rectangle["row_chains"][:, :1] != rectangle["column_chains"][:, :1]
            summand = summand + (across[..., None] * self.across).to(summand)
        other = rectangle["column_summand"].mT
        rows = torch.stack([rectangle["row_factor"].mT, summand.mT, ones(summand).mT], 3)
        return rows @ torch.stack([rectangle["column_factor"].mT, ones(other), other], 2)

    def forward(self, rectangle: Features) -> tuple[Tensor, Tensor]:
        """Logits of the estogram (maps, 15, rows, columns) and of the mask (maps, rows, columns).

        A rectangle's rows are of one chain, and so are its columns. Channels come first because
        ONNX Runtime is several times slower along a short last axis.
        """
        geometry, distance = self._geometry(rectangle)
        pairs = over_channels(self.geometry, geometry) + self._of_both(rectangle)
        separation = separation_classes(rectangle["row_position"], rectangle["column_position"])
        listed = looked_up(self.separation.weight.to(pairs), separation)
        if self.language is not None:
            listed = listed + self.language(rectangle["pair_language"])
        pairs = over_channels(self.narrow, (pairs + listed.permute(0, 3, 1, 2)).relu_())
        output = over_channels(self.head, self.resnet(pairs)).float()
        estogram, bias, trust = output.split([BINS, 1, 1], 1)
        margin = torch.asinh(LDDT_RADIUS - distance)
        return estogram, (bias + (1 + trust).abs() * margin)[:, 0]
