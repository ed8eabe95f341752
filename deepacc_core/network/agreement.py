"""Features that say how a model's distances agree with those predicted from its sequence."""

from __future__ import annotations

import torch
from torch import Tensor

from .distance_head import SUMMARY_WIDTH
from .distogram import DISTANCE_CENTRES, Distogram
from .features import Features

SEPARATION_RANGES = ((2, 6), (6, 24), (24, 10**6))
LANGUAGE_PAIR_WIDTH = LANGUAGE_EDGE_WIDTH = 7
LANGUAGE_NODE_WIDTH = SUMMARY_WIDTH + 3 * 6 * len(SEPARATION_RANGES)
ROWS_AT_ONCE = 128


def _pair_agreement(probabilities: Tensor, distance: Tensor) -> Tensor:
    centres = torch.from_numpy(DISTANCE_CENTRES).to(distance.device)
    distance = distance.clamp(centres[0], centres[-1])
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


def language_features(features: Features, summary: Tensor, distogram: Distogram) -> Features:
    """`summary` (L, n) is the distance head's digest of the language model's embedding."""
    points, size = features["points"], len(summary)
    index = torch.arange(size, device=points.device)
    pairs = points.new_empty(size, size, LANGUAGE_PAIR_WIDTH, dtype=torch.float16)
    residues = []
    for start in range(0, size, ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        distance = (points[rows, None] - points).norm(dim=-1)
        agreement = _pair_agreement(
            torch.tensor(distogram.probabilities[rows]).to(points), distance
        )
        pairs[rows] = agreement
        residues.append(_residue_agreement(agreement, distance, (index[rows, None] - index).abs()))
    own = torch.cat(residues)
    nodes = [summary / 2, own, features["region"] @ own, own.mean(0).expand_as(own)]
    return {
        "pair_language": pairs,
        "edge_language": pairs[index[:, None], features["neighbours"]].float(),
        "node_language": torch.cat(nodes, -1),
    }
