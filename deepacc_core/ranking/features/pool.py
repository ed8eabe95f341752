"""How much a model is like the others of its pool, as in APOLLO, Pcons and ModFOLDclust."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...comparison.lddt import pairwise_lddt
from ...comparison.superposition import search_superpositions
from ...molecule.geometry import Floats
from ...support.progress import Progress, silent, stage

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
MODELS_AT_ONCE = 50
S_SCALE = 3.9  # Å; ModFOLDclust's d0


class PoolFeatures(NamedTuple):
    """Rows are NaN for a model that shares no residues with a reference."""

    values: NDArray[np.float32]  # (models, NAMES)
    consensus: NDArray[np.float32]  # (models, L): each residue's mean lDDT against the references


def features(
    points: Floats, lddt: Floats, first_copy: NDArray[np.int64], progress: Progress = silent
) -> PoolFeatures:
    """From Cα and Cβ atoms (models, 2, L, 3) and the network's lDDT (models, L), NaN if absent."""
    chosen, quality = references_among(first_copy), np.nanmean(lddt, 1)
    standing = standing_of(quality, chosen)
    good, best = (np.exp(sharpness * standing[chosen]) for sharpness in (1.0, 2.5))
    # Tails that every model is unsure of are mostly absent from an experimental structure.
    core = np.nan_to_num(weighted_mean(lddt[chosen].T, ~np.isnan(lddt[chosen]).T * good)) ** 3

    gdt, tm, core_score = _superposed(points[:, 0], chosen, core, stage(progress, 0, 0.8))
    votes, local = np.zeros((2, len(points), len(chosen)), np.float32)
    consensus, present = np.zeros(lddt.shape, np.float32), ~np.isnan(lddt)
    for model, kept in enumerate(_lddt_against(points[:, 1], points[chosen, 1])):
        progress(0.8 + 0.2 * model / len(points), "Comparing the models")
        shared = present[model] & present[chosen]
        shared[shared.sum(1) < 3] = False
        voters = shared * (chosen != first_copy[model])[:, None]
        votes[model], local[model] = voters.sum(1), np.nan_to_num(weighted_mean(kept, shared))
        consensus[model] = weighted_mean(kept.T, voters.T * good)

    family = np.clip((local[chosen] - 0.8) / 0.15, 0, 1).sum(1).clip(1)
    nearest = gdt >= np.quantile(np.where(votes > 0, gdt, 0), 0.75, axis=1, keepdims=True)
    plain = weighted_mean(gdt, votes)
    columns = [
        plain,
        weighted_mean(tm, votes),
        weighted_mean(local, votes),
        weighted_mean(gdt, votes / family),
        weighted_mean(gdt, votes * nearest),
        *(
            weighted_mean(scores, votes * trust)
            for trust in (good, best)
            for scores in (gdt, local)
        ),
        weighted_mean(core_score, votes * good),
        standing,
        quality[chosen].mean(),
        np.nan_to_num(plain[chosen]).mean(),
        np.log(min(len(chosen), 30)),
    ]
    values = np.column_stack(np.broadcast_arrays(*map(np.asarray, columns))).astype(np.float32)
    values[np.isnan(plain)] = np.nan
    return PoolFeatures(values, consensus)


def references_among(first_copy: NDArray[np.int64]) -> NDArray[np.int64]:
    """The first distinct models; so the pool's order must be unrelated to quality."""
    return np.unique(first_copy)[:MOST_REFERENCES]


def standing_of(quality: Floats, references: NDArray[np.int64]) -> Floats:
    """Each model's score above the references' mean, in their standard deviations."""
    return (quality - quality[references].mean()) / (quality[references].std() + 0.01)


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Along the rows, with NaN values as 0; NaN where there is no weight."""
    with np.errstate(invalid="ignore"):
        return (np.nan_to_num(values) * weights).sum(1) / weights.sum(1)


def _superposed(
    alpha: Floats, chosen: NDArray[np.int64], core: Floats, progress: Progress
) -> Floats:
    """GDT-TS, TM-score and the core's S-score over shared residues: (3, models, references)."""
    scores = np.zeros((3, len(alpha), len(chosen)), np.float32)
    for model, own in enumerate(alpha):
        progress(model / len(alpha), "Comparing the models")
        # The scores are symmetric, so two references are superposed once.
        known = int(np.searchsorted(chosen, model)) if model in chosen else 0
        scores[:, model, :known] = scores[:, chosen[:known], known]
        found = search_superpositions(own, alpha[chosen[known:]], thorough=False)
        shared = np.isfinite(found.squares)
        s_score = weighted_mean(1 / (1 + found.squares / S_SCALE**2), shared * core)
        whole = np.array([found.gdt_ts, found.tm_score]) / shared.mean(1).clip(1e-9)
        scores[:, model, known:] = *whole, np.nan_to_num(s_score)
    return scores


def _lddt_against(models: Floats, references: Floats) -> Iterator[Floats]:
    for start in range(0, len(models), MODELS_AT_ONCE):
        yield from pairwise_lddt(models[start : start + MODELS_AT_ONCE], references)
