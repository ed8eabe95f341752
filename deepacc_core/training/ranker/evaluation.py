"""CASP's measures of a ranking."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...molecule.geometry import Floats
from ...ranking.features.maps import correlation

MEASURES = ("GDT-TS r", "GDT-TS loss", "GDT-TS error", "lDDT r", "lDDT loss", "lDDT error")
SMALLEST_POOL = 10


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
