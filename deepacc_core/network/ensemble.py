"""Accuracy networks whose predictions are averaged."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..errors import DeepaccError
from ..prediction.estogram import BINS
from ..support.progress import Progress, silent
from .accuracy import PRETRAINED, AccuracyNetwork, expected_credit
from .features import Features
from .pairs import PairNetwork, Residues
from .reconciling import reconcile
from .tiles import TILE, upper_tiles

PROFILE_SHARE = 0.75


def _same_weights(first: nn.Module, second: nn.Module) -> bool:
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


class Ensemble(nn.Module):
    """The members read the same features, so they must share their pre-trained parts.

    `profile_share` is the say that their direct guesses at each residue's lDDT have in the answer.
    Maps take most of the time and gain least from averaging, so only the first `maps` draw them.
    """

    def __init__(
        self,
        members: Sequence[AccuracyNetwork],
        profile_share: float = PROFILE_SHARE,
        maps: int | None = None,
    ) -> None:
        super().__init__()
        first = members[0]
        for member in members[1:]:
            if member.architecture != first.architecture:
                raise DeepaccError("networks of different architectures cannot be joined")
            for name in PRETRAINED:
                if (part := getattr(first, name)) and not _same_weights(
                    part, getattr(member, name)
                ):
                    raise DeepaccError(
                        "these networks were pre-trained apart: train the later ones with "
                        "--pretrained and the first one's weights"
                    )
                setattr(member, name, part)
        self.members, self.profile_share = tuple(members), profile_share
        self.maps = len(members[:maps])
        self.registered = nn.ModuleList(members)
        self.architecture, self.fit, self.distances = first.architecture, first.fit, first.distances

    @torch.no_grad()
    def forward(
        self, features: Features, progress: Progress = silent, tile: int = TILE
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Cβ lDDT (L) by Eq. 1, the estogram (15, L, L) and the mask (L, L)."""
        readings: list[tuple[PairNetwork, Residues]] = []
        profile = torch.zeros_like(features["points"][:, 0])
        for member in self.members:
            nodes = member.encoder(features)
            if len(readings) < self.maps:
                readings.append((member.pairs, member.pairs.prepare(nodes, features)))
            profile += member.profile(nodes) / len(self.members)
        size = len(profile)
        estogram = torch.empty(BINS, size, size, dtype=torch.float16)
        mask, kept = torch.empty(2, size, size)
        tiles = upper_tiles(size, self.members[0].pairs.resnet.reach, tile)
        for done, (rows, columns) in enumerate(tiles):
            progress(done / len(tiles), "predicting distance errors")
            errors = near = profile.new_zeros(())
            for pairs, residues in readings:
                logits, mask_logits = pairs(residues, features, rows.read, columns.read)
                # Softmax is several times faster with the bins first.
                errors = errors + logits[rows.trim, columns.trim].permute(2, 0, 1).softmax(0)
                near = near + mask_logits[rows.trim, columns.trim].sigmoid()
            errors, near = errors / len(readings), near / len(readings)
            if rows == columns:  # symmetric but for rounding
                errors, near = (errors + errors.mT) / 2, (near + near.T) / 2
            pieces = errors.half(), near, expected_credit(errors.permute(1, 2, 0))
            for whole, piece in zip((estogram, mask, kept), pieces, strict=True):
                whole[..., rows.kept, columns.kept] = piece
                whole[..., columns.kept, rows.kept] = piece.mT
        lddt = reconcile(estogram, mask, kept, profile.cpu(), self.profile_share)
        return lddt, estogram, mask.half()
