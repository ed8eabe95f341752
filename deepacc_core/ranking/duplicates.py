"""Find models that are copies of another, in whatever frame, so that each shape has one vote."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..molecule.geometry import length

RMS_DIFFERENCE = 0.25  # Å, of Cα distances
LARGEST_DIFFERENCE = 1.0  # so that a model with one rebuilt loop is not a copy
SHARED = 0.9  # of either model's distances
SCREENED = 12


def first_copies(
    alpha: NDArray[np.float32], twins: NDArray[np.int64] | None = None
) -> NDArray[np.int64]:
    """For each model of `alpha` (models, L, 3), the first that it is a copy of, or itself.

    Models with the same number in `twins` (models) count as copies whatever their coordinates.
    """
    size = alpha.shape[1]
    prints = np.hstack(
        [length(alpha - np.roll(alpha, step, 1)) for step in (3, size // 7, size // 2)]
    )
    screen = prints[:, np.linspace(0, 3 * size - 1, SCREENED).astype(int)].T.copy()
    first = np.arange(len(alpha))
    for model in range(len(alpha)):
        if twins is not None and twins[model] in twins[:model]:
            first[model] = first[np.argmax(twins == twins[model])]
            continue
        earlier = np.flatnonzero(first[:model] == np.arange(model))
        for column in screen:
            earlier = earlier[~(np.abs(column[earlier] - column[model]) > LARGEST_DIFFERENCE)]
        squares = (prints[earlier] - prints[model]) ** 2
        shared = (~np.isnan(squares)).sum(1)
        either = (~np.isnan(prints[earlier]) | ~np.isnan(prints[model])).sum(1)
        copies = (
            (shared >= SHARED * either)
            & (np.nansum(squares, 1) < shared * RMS_DIFFERENCE**2)
            & ~(squares > LARGEST_DIFFERENCE**2).any(1)
        )
        if copies.any():
            first[model] = earlier[copies.argmax()]
    return first
