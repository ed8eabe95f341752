"""A structure predictor's own confidence, which it writes in the B-factor column."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA
from ..errors import DeepaccError
from ..molecule.geometry import Floats
from ..molecule.neighbours import close_pairs
from ..molecule.protein import Protein
from .columns import columns, fade
from .graph import Graph

_BURIAL_RADIUS = 12.0  # Å between Cα atoms


def maker_confidence(protein: Protein) -> NDArray[np.float32]:
    """Return each residue's pLDDT or like score, 0-1, from a column on the scale 0-1 or 0-100.

    Raises DeepaccError, naming the cause, for a column that holds anything else.
    """

    def refusal(cause: str) -> DeepaccError:
        return DeepaccError(f"{protein.name}: no confidence to read: its B-factor column {cause}")

    if protein.environment.experimental:
        raise refusal("holds the B-factors of an experimental structure")
    known = [chain.b_factors for chain in protein.chains if chain.b_factors is not None]
    if len(known) < len(protein.chains) or not np.ptp(values := np.concatenate(known)) > 0:
        raise refusal("is empty, or the same for every residue")
    if values.min() < 0 or values.max() > 100:
        raise refusal("goes outside 0-100, as crystallographic B-factors can")
    confidence = values if values.max() <= 1 else values / 100
    if _likeness_to_confidence(confidence, protein.xyz[:, CA]) < 0:
        raise refusal(
            "is low, or lowest in the core, so it looks like crystallographic B-factors or errors"
        )
    return confidence.astype(np.float32)


def _likeness_to_confidence(values: Floats, alpha: Floats) -> float:
    """Positive for a confidence: that is high, and highest where residues are buried."""
    burial = np.bincount(close_pairs(alpha, alpha, _BURIAL_RADIUS)[0])
    trend = np.corrcoef(values, burial)[0, 1] if np.ptp(burial) else 0.0
    return float(trend + np.median(values) - 0.35)


def confidence_features(confidence: NDArray[np.float32], graph: Graph) -> Floats:
    """(L, 8): each residue's confidence and that around it; all 0 where there is none."""
    known = ~np.isnan(confidence)
    value = np.where(known, confidence, 0.8).astype(np.float32)
    odds = np.log((value + 0.02) / (1.02 - value)) - 1.5
    own = np.column_stack([4 * (value - 0.8), odds])
    close = fade(graph.distance, 5, 10)
    around = graph.regional(own)
    return known[:, None] * columns(
        np.ones(graph.size),
        own,
        (graph.weighted_sum(close, own) + own) / (close.sum(1)[:, None] + 1),
        around,
        2 * (odds - around[:, 1]),
    )
