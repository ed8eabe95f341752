"""Features that say how a model's distances agree with those predicted from its sequence."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ..tensors import Features, constant, region_means
from .distance_head import SUMMARY_WIDTH
from .distogram import DISTANCE_CENTRES, Distogram

SEPARATION_RANGES = ((2, 6), (6, 24), (24, 10**6))
LANGUAGE_PAIR_WIDTH = LANGUAGE_EDGE_WIDTH = 7
PULLS = 4
LANGUAGE_NODE_WIDTH = SUMMARY_WIDTH + 3 * 6 * len(SEPARATION_RANGES) + 2 * 4 + PULLS
ROWS_AT_ONCE = {"cpu": 128, "cuda": 1024}


def _pair_agreement(probabilities: Tensor, distance: Tensor) -> Tensor:
    centres = constant(DISTANCE_CENTRES, distance)
    distance = distance.clamp(*DISTANCE_CENTRES[[0, -1]].tolist())
    miss = (distance[..., None] - centres).abs()
    at_distance = (probabilities * (1 - miss / 1.5).relu()).sum(-1)
    close_by = (probabilities * (1.5 - miss / 2).clamp(0, 1)).sum(-1)
    moments = torch.stack([centres, centres**2, centres < 8, centres < 15], 1)
    mean, square, contact, near = (probabilities @ moments).unbind(-1)
    spread = (square - mean**2).relu().add(0.25).sqrt()
    parts = [
        torch.log(at_distance + 0.003) / 2 + 1,
        2 * close_by - 1,
        torch.asinh((distance - mean) / spread),
        (distance - mean) / 5,
        torch.log(spread) - 0.5,
        3 * contact,
        2 * near,
    ]
    return torch.stack(parts, -1)


def _residue_agreement(pairs: Tensor, distance: Tensor, separation: Tensor) -> Tensor:
    """Are the model's contacts expected, and are the expected contacts made?"""
    likelihood, close_by, deviation, _, _, contact, _ = pairs.unbind(-1)
    touching = ((13 - distance) / 4).clamp(0, 1)
    parts = []
    for low, high in SEPARATION_RANGES:
        chosen = (separation >= low) & (separation < high)
        made, expected = touching * chosen, (contact / 3) ** 2 * chosen
        made_count, expected_count = made.sum(1) + 0.5, expected.sum(1) + 0.05
        parts += [
            2 * (made * likelihood).sum(1) / made_count,
            2 * (made * close_by).sum(1) / made_count,
            (made * deviation).sum(1) / made_count,
            2 * (expected * touching).sum(1) / expected_count - 1,
            (expected * (1 - touching)).sum(1).sqrt() * 2,
            (expected * touching).sum(1).sqrt(),
        ]
    return torch.stack(parts, -1)


def _burial_agreement(pairs: Tensor, distance: Tensor) -> Tensor:
    """How many neighbours within 8 and 15 Å a residue should have, and how many more it has."""
    expected = pairs[..., -2:].sum(1) / constant([3, 2], pairs)
    found = ((constant([9, 16], pairs) - distance[..., None]) / 2).clamp(0, 1).sum(1)
    scale = constant([4, 20], pairs)
    return torch.cat([expected / scale - 2, 2 * (found - expected) / scale], -1)


def _forces(probabilities: Tensor, pairs: Tensor, between: Tensor) -> Tensor:
    """(rows, 2, 3): toward likelier distances close to the model's, and toward the mean ones."""
    distance = between.norm(dim=-1, keepdim=True)
    offset = constant(DISTANCE_CENTRES, distance) - distance
    offset[..., -1].clamp_(min=0)  # the last bin has no upper end
    size = (offset**2 + 0.25).sqrt()
    weight = probabilities * torch.exp(-size.clamp(max=30) / 1.5)
    slope = (weight * offset / size).sum(-1) / (weight.sum(-1) + 1e-12)
    _, _, deviation, _, _, _, near = pairs.unbind(-1)
    apart = torch.stack([slope * (21 - distance[..., 0]).clamp(0, 1), -deviation * near**2 / 4], 1)
    return apart @ (between / (distance + 0.1))


def chain_agreement(
    points: Tensor, covariance: Tensor, summary: Tensor, distogram: Distogram
) -> Features:
    """One chain's Cβ `points` (L, 3) against the distances predicted for it.

    `summary` (L, n) is the distance head's digest of the language model's embedding.
    """
    size = len(summary)
    index = torch.arange(size, device=points.device)
    pairs = points.new_empty(size, size, LANGUAGE_PAIR_WIDTH, dtype=torch.float16)
    agreements, burials, forces = [], [], []
    step = ROWS_AT_ONCE.get(points.device.type, ROWS_AT_ONCE["cpu"])
    for start in range(0, size, step):
        rows = slice(start, start + step)
        between = points[rows, None] - points
        distance = between.norm(dim=-1)
        probabilities = torch.tensor(distogram.probabilities[rows]).to(points.device).float()
        pairs[rows] = agreement = _pair_agreement(probabilities, distance)
        separation = (index[rows, None] - index).abs()
        agreements.append(_residue_agreement(agreement, distance, separation))
        burials.append(_burial_agreement(agreement, distance))
        forces.append(_forces(probabilities, agreement, between))
    own, burial, force = map(torch.cat, (agreements, burials, forces))
    # The elastic network says how the whole chain would give way to those forces.
    response = (covariance @ force.flatten(1)).view_as(force)
    pulls = _softly_bounded(torch.cat([force / 4, response / 8], 1))
    return {"summary": summary, "own": own, "burial": burial, "pulls": pulls, "pairs": pairs}


def _softly_bounded(vectors: Tensor) -> Tensor:
    return vectors / (1 + vectors.square().sum(-1, keepdim=True) / 4).sqrt()


def language_features(features: Features, chains: Sequence[Features], local: bool) -> Features:
    """The language group, from each chain's `chain_agreement`. Edges between chains get 0."""
    summary, own, burial, pulls = (
        torch.cat([chain[name] for chain in chains])
        for name in ("summary", "own", "burial", "pulls")
    )
    felt = pulls
    if local:  # the elastic network's response depends on the whole chain
        direct = pulls[:, : PULLS // 2]
        felt = torch.cat([direct, 2 * region_means(direct.flatten(1), features).view_as(direct)], 1)
    nodes = [
        summary / 2,
        own,
        region_means(own, features),
        region_means(own, features, wide=True),
        burial,
        region_means(burial, features),
        2 * felt.norm(dim=-1) - 2,
    ]
    edges, start = [], 0
    for chain in chains:
        size = len(chain["pairs"])
        neighbours = features["neighbours"][start : start + size] - start
        inside = neighbours.clamp(0, size - 1)
        rows = torch.arange(size, device=inside.device)[:, None]
        edges.append(chain["pairs"][rows, inside].float() * (inside == neighbours)[..., None])
        start += size
    return {
        "edge_language": torch.cat(edges),
        "node_language": torch.cat(nodes, -1),
        "pulls": pulls,
    }
