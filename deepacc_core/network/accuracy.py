"""The accuracy network: sequence fit, residue encoder, interface head and pair ResNet, joined.

Each `read_` method is one step of a prediction, from named tensors to named tensors.
"""

from __future__ import annotations

from torch import Tensor, nn

from ..features.arrays import EDGE_WIDTHS, NODE_WIDTHS
from ..prediction.estogram import LDDT_CREDIT
from .architecture import Architecture
from .correction_head import CorrectionHead
from .encoder import Encoder
from .interface_head import InterfaceHead
from .language.agreement import (
    LANGUAGE_EDGE_WIDTH,
    LANGUAGE_NODE_WIDTH,
    LANGUAGE_PAIR_WIDTH,
    PULLS,
)
from .language.distance_head import DistanceHead
from .pairs import PairNetwork
from .sequence_fit import SequenceFit
from .tensors import Features


def residue_encoder(architecture: Architecture, dropout: float) -> Encoder:
    nodes = NODE_WIDTHS | {"language": LANGUAGE_NODE_WIDTH}
    edges = EDGE_WIDTHS | {"language": LANGUAGE_EDGE_WIDTH}
    return Encoder(
        {group: nodes[group] for group in architecture.groups},
        {group: edges[group] for group in architecture.groups if group in edges},
        architecture.width,
        architecture.edge_width,
        architecture.layers,
        dropout,
    )


class AccuracyNetwork(nn.Module):
    """`fit` and `distances` are trained first, on crystal structures, and then left alone."""

    def __init__(self, architecture: Architecture, dropout: float = 0.0) -> None:
        super().__init__()
        self.architecture = architecture
        groups, width, local = architecture.groups, architecture.width, architecture.local
        self.fit = SequenceFit(surroundings=local) if "fit" in groups else None
        self.distances = DistanceHead(architecture) if "language" in groups else None
        self.encoder = residue_encoder(architecture, dropout)
        self.pairs = PairNetwork(
            width,
            architecture.pair_width,
            architecture.dilations,
            oriented="angles" in groups,
            across=local,
            extra=LANGUAGE_PAIR_WIDTH * ("language" in groups),
            pulls=PULLS * ("language" in groups),
        )
        self.residue_head = nn.Linear(width, 1)
        if local:
            self.interface_head = InterfaceHead(width)
            # Trained to guess B-factors and makers' confidence, which teaches what tends to move.
            self.flexibility_head = nn.Linear(width, 2)
        self.correction_head = CorrectionHead(width) if architecture.corrects else None

    def read_fit(self, features: Features) -> Features:
        assert self.fit is not None
        return self.fit.read(features)

    def read_residues(self, features: Features) -> Features:
        """One vector for each residue, `nodes` (L, width), and its `lddt` (L)."""
        nodes = self.encoder(features)
        return {"nodes": nodes, "lddt": self.residue_lddt(nodes)}

    def residue_lddt(self, nodes: Tensor) -> Tensor:
        return self.residue_head(nodes).float()[:, 0].sigmoid()

    def read_interfaces(self, features: Features) -> Features:
        return self.interface_head(features["nodes"], features)

    def read_sides(self, features: Features) -> Features:
        return self.pairs.sides(features["nodes"], features)

    def read_rectangle(self, rectangle: Features) -> Features:
        """The `estogram` (maps, 15, rows, columns) in float16, and two maps (maps, rows, columns).

        Those are the `mask`, and the `credit` in lDDT that each pair is expected to keep.
        """
        logits, mask_logits = self.pairs(rectangle)
        odds = (logits - logits.amax(1, keepdim=True)).exp()  # ONNX's own softmax transposes
        estogram = odds * odds.sum(1, keepdim=True).reciprocal()
        credit = estogram.new_tensor(LDDT_CREDIT[None]) @ estogram.flatten(2)
        return {
            "estogram": estogram.half(),
            "mask": mask_logits.sigmoid(),
            "credit": credit.view_as(mask_logits),
        }
