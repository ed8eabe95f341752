"""What predicted moves should do: raise a model's all-atom lDDT."""

from __future__ import annotations

import torch
from torch import Tensor

from ..network.tensors import Features, rows_of
from ..prediction.estogram import LDDT_RADIUS
from .group_means import GroupMeans


def correction_loss(moves: Tensor, labels: Features) -> Tensor:
    """The change in the mean log error of distances, which is lDDT without its steps.

    One pair of atoms is drawn for each of the residues' `true_pairs`.
    """
    residues = labels["true_pairs"]
    counts = labels["atom_counts"][residues]
    drawn = (torch.rand(residues.shape, device=moves.device) * counts).long()
    pairs = labels["first_atoms"][residues] + drawn.minimum(counts - 1)

    def distances(atoms: Tensor) -> Tensor:
        first, second = rows_of(atoms, pairs)
        return (first - second).norm(dim=1)

    true = distances(labels["true_atoms"])
    weight = counts.prod(0) * (true < LDDT_RADIUS).float()
    means = GroupMeans(labels["example"][residues[0]], weight, true, len(labels["sizes"]))

    def cost(atoms: Tensor) -> Tensor:
        squared = (distances(atoms) - means.true).square()
        return torch.log((squared + 0.15) / (squared + 25))

    return 20 * means(cost(labels["atoms"] + moves) - cost(labels["atoms"])).mean()
