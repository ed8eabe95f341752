"""How well a model's distances agree with those predicted for its sequence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...molecule.geometry import Floats

RANGES = {"short": (6, 12), "medium": (12, 24), "long": (24, np.inf)}
NAMES = (
    *(f"{name}-range contact {score}" for name in RANGES for score in ("recall", "precision")),
    "map Pearson",
    "map RMSE",
    "map PSNR",
    "sure contacts kept",
    "map confidence",
)
WORSE_WHEN_HIGH = ("map RMSE",)
UNDIRECTED = ("map confidence",)
CONTACT = 8.0
FARTHEST = 22.0  # Å; what a distogram's last bin counts as


class PredictedMap(NamedTuple):
    """The expected Cβ distances and the probabilities of contact, both (L, L)."""

    distance: Floats
    contact: Floats

    def take(self, residues: NDArray[np.integer]) -> PredictedMap:
        square = np.ix_(residues, residues)
        return PredictedMap(*(values[square].astype(np.float32) for values in self))


def correlation(first: Floats, second: Floats) -> float:
    """Pearson's, and 0 where either is constant."""
    first, second = first.ravel() - first.mean(), second.ravel() - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))


def features(
    distance: Floats, predicted: PredictedMap, positions: NDArray[np.integer]
) -> NDArray[np.float32]:
    """`distance` is the model's map, capped at FARTHEST; `positions` are its residues'."""
    separation = positions - positions[:, None]
    made = np.clip((CONTACT + 1 - distance) / 2, 0, 1)
    values = []
    for nearest, farthest in RANGES.values():
        pairs = (separation >= nearest) & (separation < farthest)
        likely, own = predicted.contact[pairs], made[pairs]
        # Squared, so that the few likely contacts outweigh the many unlikely ones.
        values += [likely**2 @ own / (likely @ likely + 1e-3), likely @ own / (own.sum() + 1)]
    pairs = separation >= min(6, separation.max())
    own, expected, likely = distance[pairs], predicted.distance[pairs], predicted.contact[pairs]
    sure = np.clip(2 * likely - 0.6, 0, 1)
    near = (own < 16) | (expected < 16)
    values += [
        correlation(own, expected),
        np.sqrt(np.sum((own - expected)[near] ** 2) / (near.sum() + 1)),
        10 * np.log10(FARTHEST**2 / (np.mean((distance - predicted.distance) ** 2) + 1e-3)),
        (sure @ np.clip((14 - own) / 6, 0, 1) + 0.5) / (sure.sum() + 1),
        np.sqrt(likely @ likely / len(positions)),
    ]
    return np.array(values, np.float32)
