"""CASP's measures of a ranking."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ...molecule.geometry import Floats
from ...ranking.features import INTERFACE_GROUPS
from ...ranking.features.maps import correlation

MEASURES = ("GDT-TS r", "GDT-TS loss", "GDT-TS error", "lDDT r", "lDDT loss", "lDDT error")
SMALLEST_POOL, SMALLEST_INTERFACE_POOL = 10, 5


def pool_measures(pools: Iterable[tuple[Floats, Floats]]) -> NDArray[np.float64]:
    """MEASURES for each pair of true and predicted scores, (models, 2).

    r is Pearson's, the loss is how much worse the top model is than the best, and the error is
    the mean absolute one.
    """
    return np.array(
        [
            [
                measure
                for true, predicted in zip(truth.T, scores.T, strict=True)
                for measure in (
                    correlation(true, predicted),
                    true.max() - true[predicted.argmax()],
                    np.abs(true - predicted).mean(),
                )
            ]
            for truth, scores in pools
        ]
    ).reshape(-1, len(MEASURES))


def summary_line(groups: Sequence[str], pools: Sequence[tuple[Floats, Floats]]) -> str:
    """The mean measures over the larger pools, of the score that a ranker's order follows."""
    of_interfaces = INTERFACE_GROUPS[0] in groups
    smallest = SMALLEST_INTERFACE_POOL if of_interfaces else SMALLEST_POOL
    large = [pool for pool in pools if len(pool[0]) >= smallest] or pools
    r, loss, error = pool_measures(large).mean(0).reshape(2, 3)[int(of_interfaces)]
    return (
        f"{' '.join(groups)}: {'interface lDDT' if of_interfaces else 'GDT-TS'} r {r:.3f}, "
        f"loss {loss:.3f}, error {error:.3f} on {len(large)} pools"
    )
