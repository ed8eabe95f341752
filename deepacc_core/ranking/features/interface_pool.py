"""How much a complex's interfaces are like those of the others in its pool."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...comparison.lddt import pairwise_interface_lddt
from ...molecule.geometry import Floats
from .pool import references_among, standing_of, weighted_mean

NAMES = (
    "pool interface lDDT",
    "interface lDDT to the good models",
    "interface score above the pool's",
)


def features(
    beta: Floats, chain_index: NDArray[np.int64], quality: Floats, first_copy: NDArray[np.int64]
) -> NDArray[np.float32]:
    """(models, NAMES), from Cβ atoms (models, L, 3) and the network's interface lDDT (models).

    Like chains must be paired alike in all models. Without the network's, all count as equal.
    """
    chosen = references_among(first_copy)
    references = beta if len(chosen) == len(beta) else beta[chosen]
    agreement = np.nan_to_num(pairwise_interface_lddt(beta, references, chain_index))
    standing = standing_of(np.nan_to_num(quality), chosen)
    votes = (chosen != first_copy[:, None]).astype(np.float32)
    columns = [weighted_mean(agreement, votes * trust) for trust in (1, np.exp(standing[chosen]))]
    return np.column_stack([*columns, standing]).astype(np.float32)
