"""The accuracy network: sequence fit, residue encoder and pair ResNet, joined."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..prediction.estogram import LDDT_CREDIT
from .agreement import LANGUAGE_EDGE_WIDTH, LANGUAGE_NODE_WIDTH, LANGUAGE_PAIR_WIDTH, PULLS
from .distance_head import DistanceHead
from .encoder import Encoder
from .esm import DEFAULT_SIZE, LANGUAGE_MODELS
from .features import EDGE_WIDTHS, NODE_WIDTHS
from .pairs import PairNetwork
from .sequence_fit import SequenceFit

PRETRAINED = ("fit", "distances")


@dataclass(frozen=True)
class Architecture:
    groups: tuple[str, ...] = tuple(NODE_WIDTHS)
    width: int = 128
    edge_width: int = 48
    layers: int = 4
    pair_width: int = 32
    dilations: tuple[int, ...] = (1, 2, 4, 8)
    language_model: str = DEFAULT_SIZE
    distance_width: int = 48


class AccuracyNetwork(nn.Module):
    """`fit` and `distances` are trained first, on crystal structures, and then left alone."""

    def __init__(self, architecture: Architecture, dropout: float = 0.0) -> None:
        super().__init__()
        self.architecture = architecture
        groups = architecture.groups
        nodes = NODE_WIDTHS | {"language": LANGUAGE_NODE_WIDTH}
        edges = EDGE_WIDTHS | {"language": LANGUAGE_EDGE_WIDTH}
        self.fit = SequenceFit() if "fit" in groups else None
        self.distances = (
            DistanceHead(LANGUAGE_MODELS[architecture.language_model], architecture.distance_width)
            if "language" in groups
            else None
        )
        self.encoder = Encoder(
            {group: nodes[group] for group in groups},
            {group: edges[group] for group in groups if group in edges},
            architecture.width,
            architecture.edge_width,
            architecture.layers,
            dropout,
        )
        self.pairs = PairNetwork(
            architecture.width,
            architecture.pair_width,
            architecture.dilations,
            oriented="angles" in groups,
            extra=LANGUAGE_PAIR_WIDTH * ("language" in groups),
            pulls=PULLS * ("language" in groups),
        )
        self.residue_head = nn.Linear(architecture.width, 1)

    def profile(self, nodes: Tensor) -> Tensor:
        """A direct guess at each residue's lDDT, from the encoder's output."""
        return self.residue_head(nodes)[:, 0].sigmoid()


def expected_credit(estogram: Tensor) -> Tensor:
    """The share of lDDT's thresholds that each pair is expected to keep (Eq. 1), from (..., 15)."""
    return estogram @ torch.from_numpy(LDDT_CREDIT).to(estogram.device)
