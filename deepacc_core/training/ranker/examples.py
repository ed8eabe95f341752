"""The ranker's training examples: pools from ordinary folders, with features and true scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from ...comparison.lddt import point_lddt
from ...comparison.superposition import gdt_and_tm
from ...errors import DeepaccError
from ...executor import Executor
from ...ranking.duplicates import first_copies
from ...ranking.features import pool as pool_features
from ...ranking.measuring import Measured, make_job, measure
from ...ranking.members import Pool, read_pool
from ...ranking.outline import FEWEST_RESIDUES, ModelFile, read_outline
from ...ranking.result import LeftOut
from ...ranking.store import Store
from ...support.files import stem
from ...support.progress import Progress, silent
from ..data.targets import Target as TrainingTarget

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Example:
    """One domain of one target's distinct models. `groups` has "pool" if there are enough."""

    name: str
    cluster: str
    groups: dict[str, Floats]
    coverage: Floats  # (models)
    truth: Floats  # (models, 2): GDT-TS and lDDT, out of the native's residues

    def __len__(self) -> int:
        return len(self.truth)


def choose_targets(
    targets: Sequence[TrainingTarget], fewest_models: int, per_cluster: int
) -> list[TrainingTarget]:
    """The largest pools of each cluster."""
    taken, chosen = Counter[str](), []
    for target in sorted(targets, key=lambda target: -len(target.models)):
        taken[target.cluster] += 1
        if len(target.models) >= fewest_models and taken[target.cluster] <= per_cluster:
            chosen.append(target)
    return chosen


def make_examples(
    targets: Sequence[TrainingTarget],
    groups: Sequence[str],
    model: str,
    most_models: int,
    executor: Executor,
    store: Store,
    progress: Progress = silent,
) -> tuple[list[Example], list[LeftOut]]:
    examples: list[Example] = []
    left_out: list[LeftOut] = []
    for done, target in enumerate(targets):
        progress(done / len(targets), f"Measuring {target.name}")
        paths = Random(target.name).sample(target.models, min(most_models, len(target.models)))
        pool = read_pool([(stem(path), path) for path in paths], executor)
        measured, failed = measure(pool, groups, make_job(pool, groups, model), executor, store)
        left_out += [*pool.left_out, *failed]
        examples += _examples(target, pool, measured)
    return examples, left_out


def native_points(pool: Pool, native: Path) -> Floats:
    """The native's Cα and Cβ atoms along the target, (2, L, 3); NaN where it has none."""
    outline = read_outline(ModelFile(native))
    place, points = pool.target.place(outline.strands), np.full_like(pool.points[0], np.nan)
    if (place < 0).all():
        raise DeepaccError(f"{native} does not have the sequence of its models")
    points[:, place[place >= 0]] = outline.points[:, place >= 0]
    return points


def _examples(target: TrainingTarget, pool: Pool, measured: list[Measured]) -> Iterator[Example]:
    native = native_points(pool, target.native)
    for part, domain in zip(pool.domains, measured, strict=True):
        domain = domain.take(np.unique(first_copies(domain.points[:, 0])))
        known = (~np.isnan(native[0, part, 0])).sum()
        if not len(domain.rows) or known < 4 * FEWEST_RESIDUES:
            continue
        groups, count = dict(domain.groups), len(domain.rows)
        if count >= pool_features.FEWEST_MODELS:
            distinct = np.arange(count)
            groups["pool"] = pool_features.features(domain.points, domain.residue_lddt, distinct)[0]
        truth = np.array([_true_scores(p, native[:, part], known) for p in domain.points], "f")
        yield Example(target.name, target.cluster, groups, domain.coverage, truth)


def _true_scores(model: Floats, native: Floats, known: int) -> tuple[float, float]:
    shared = ~np.isnan(model[0, :, 0] + native[0, :, 0])
    if shared.sum() < FEWEST_RESIDUES:
        return 0.0, 0.0
    gdt_ts, _ = gdt_and_tm(model[0, shared], native[0, shared], known)
    return gdt_ts, float(np.nansum(point_lddt(model[1], native[1])) / known)
