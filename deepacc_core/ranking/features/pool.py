"""How much a model is like the others of its pool, as in APOLLO, Pcons and ModFOLDclust."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...support.progress import Progress, silent
from ..similarity import References

NAMES = (
    "pool GDT-TS",
    "pool TM-score",
    "pool lDDT",
    "pool GDT-TS, families as one",
    "pool GDT-TS, nearest quarter",
    "GDT-TS to the good models",
    "lDDT to the good models",
    "GDT-TS to the best models",
    "lDDT to the best models",
    "core S-score to the good models",
    "network score above the pool's",
    "pool's mean network score",
    "pool's mean GDT-TS",
    "log pool size",
)
# The ranker needs their differences: to be near the good models but not the crowd is a good sign.
UNDIRECTED = tuple(name for name in NAMES if name != "network score above the pool's")
FEWEST_MODELS = 3
MOST_REFERENCES = 100  # so that the cost grows with the pool, not with its square
Floats = NDArray[np.float32]


class PoolFeatures(NamedTuple):
    """Rows are NaN for a model that shares no residues with a reference."""

    values: Floats  # (models, NAMES)
    consensus: Floats  # (models, L): each residue's mean lDDT against the references


def features(
    points: Floats, lddt: Floats, first_copy: NDArray[np.int64], progress: Progress = silent
) -> PoolFeatures:
    """From Cα and Cβ atoms (models, 2, L, 3) and the network's lDDT (models, L), NaN if absent.

    The references are the first distinct models, so their order must be unrelated to quality.
    """
    chosen = np.unique(first_copy)[:MOST_REFERENCES]
    references, quality = References(points[chosen]), np.nanmean(lddt, 1)
    standing = (quality - quality[chosen].mean()) / (quality[chosen].std() + 0.01)
    good, best = (np.exp(sharpness * standing[chosen]) for sharpness in (1.0, 2.5))
    # Tails that every model is unsure of are mostly absent from an experimental structure.
    core = _mean(np.nan_to_num(lddt[chosen]).T, references.present.T * good) ** 3

    votes, gdt, tm, local, core_score = np.zeros((5, len(points), len(chosen)), np.float32)
    consensus = np.zeros_like(lddt)
    for model, own in enumerate(points):
        progress(model / len(points), "Comparing the models")
        found = references.compare(own)
        voters = found.shared * (chosen != first_copy[model])[:, None]
        votes[model], gdt[model], tm[model] = voters.sum(1), found.gdt_ts, found.tm_score
        local[model] = np.nan_to_num(_mean(found.lddt, found.shared))
        core_score[model] = np.nan_to_num(_mean(found.s_score, found.shared * np.nan_to_num(core)))
        consensus[model] = _mean(found.lddt.T, voters.T * good)

    family = np.clip((local[chosen] - 0.8) / 0.15, 0, 1).sum(1).clip(1)
    nearest = gdt >= np.quantile(np.where(votes > 0, gdt, 0), 0.75, axis=1, keepdims=True)
    plain = _mean(gdt, votes)
    columns = [
        plain,
        _mean(tm, votes),
        _mean(local, votes),
        _mean(gdt, votes / family),
        _mean(gdt, votes * nearest),
        *(_mean(scores, votes * trust) for trust in (good, best) for scores in (gdt, local)),
        _mean(core_score, votes * good),
        standing,
        quality[chosen].mean(),
        np.nan_to_num(plain[chosen]).mean(),
        np.log(min(len(chosen), 30)),
    ]
    values = np.column_stack(np.broadcast_arrays(*columns)).astype(np.float32)
    values[np.isnan(plain)] = np.nan
    return PoolFeatures(values, consensus)


def _mean(values: Floats, weights: NDArray[np.floating]) -> Floats:
    """Weighted, along the rows; NaN where there is no weight."""
    with np.errstate(invalid="ignore"):
        return (values * weights).sum(1) / weights.sum(1)
