"""From files to a ranking."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DeepaccError
from ..executor import Executor, InProcess
from ..network.registry import resolve_model
from ..support.files import PathLike
from ..support.progress import Progress, silent, stage
from .duplicates import first_copies
from .extras import checked_extras, extras_at_hand
from .features import BASE
from .features import pool as pool_features
from .measuring import Measured, make_job, measure
from .members import Models, Pool, name_models, read_pool
from .outline import ModelFile
from .ranker import Groups, Ranker, load_rankers
from .result import RankedModel, Ranking
from .store import open_store
from .target import stated_target

Floats = NDArray[np.float32]


class _DomainScores(NamedTuple):
    scores: Floats  # (rows, 2)
    consensus: Floats  # (rows, L)
    first_copy: NDArray[np.int64]


def rank(
    models: Models,
    *,
    single: bool = False,
    model: PathLike = "standard",
    distogram: PathLike | None = None,
    sequence: PathLike | None = None,
    extras: Iterable[str] | None = None,
    ranker: PathLike | None = None,
    stages: int = 2,
    executor: Executor | None = None,
    cache: PathLike | None = None,
    progress: Progress = silent,
) -> Ranking:
    """Predict the GDT-TS and lDDT of models of one protein: files, folders or Proteins.

    `single` judges each model alone, as is done anyway when fewer than three are distinct.
    `sequence` is the target's, as letters or a FASTA file; by default it is every residue that
    the models have. `extras` are any of "maps", "images" and "energy". `cache` is a file that
    keeps features between runs. A model that cannot be read, or is of another protein, is listed
    in the result's `left_out`.
    """
    named, executor = name_models(models), executor or InProcess()
    target = None if sequence is None else stated_target(sequence)
    network = resolve_model(model)
    rankers = load_rankers(ranker)
    if extras is None:
        extras = [g for g in extras_at_hand(network, bool(distogram)) if (*BASE, g) in rankers]
    groups = (*BASE, *checked_extras(extras, distogram is not None))
    if groups not in rankers:
        raise DeepaccError(
            f"the ranker was not trained on {', '.join(groups)}: choose other extras"
        )
    if stages not in (1, 2):
        raise DeepaccError(f"the ranker has 1 or 2 stages, not {stages}")

    with open_store(cache) as store:
        pool = read_pool(named, executor, target, stage(progress, 0, 0.1))
        progress(0.1, "Loading the network")
        job = make_job(pool, groups, network, Path(distogram) if distogram else None)
        measured, failed = measure(pool, groups, job, executor, store, stage(progress, 0.1, 0.9))

    with_pool = None if single else rankers.get((*groups, "pool"))
    steps = np.linspace(0.9, 1, len(measured) + 1).tolist()
    scored = [
        _score(domain, rankers[groups], with_pool, stages, stage(progress, *steps[i : i + 2]))
        for i, domain in enumerate(measured)
    ]
    progress(1, "Done")
    return Ranking(
        _ranked(pool, measured, scored),
        tuple(sorted((*pool.left_out, *failed))),
        _groups_used(groups, measured, scored),
        pool.target.sequences,
        pool.domains,
    )


def _score(
    domain: Measured, alone: Ranker, with_pool: Ranker | None, stages: int, progress: Progress
) -> _DomainScores:
    scores, first_copy = alone.predict(domain.groups, stages), first_copies(domain.points[:, 0])
    consensus = np.full_like(domain.residue_lddt, np.nan)
    if with_pool and len(np.unique(first_copy)) >= pool_features.FEWEST_MODELS:
        values, consensus = pool_features.features(
            domain.points, domain.residue_lddt, first_copy, progress
        )
        compared = ~np.isnan(values[:, 0])
        scores[compared] = with_pool.predict(domain.groups | {"pool": values}, stages)[compared]
    return _DomainScores(scores, consensus, first_copy)


def _groups_used(groups: Groups, measured: list[Measured], scored: list[_DomainScores]) -> Groups:
    used = [g for g in groups if not all(np.isnan(d.groups[g]).all() for d in measured)]
    return (*used, "pool") if not all(np.isnan(d.consensus).all() for d in scored) else (*used,)


def _ranked(
    pool: Pool, measured: list[Measured], scored: list[_DomainScores]
) -> tuple[RankedModel, ...]:
    """Weight each domain's scores by the share of the target that a model has in it."""
    count, size = len(pool.members), len(pool.target)
    scores, shapes = np.zeros((count, 2)), np.full((count, len(pool.domains)), -1)
    lddt, consensus = np.full((2, count, size), np.nan, np.float32)
    for index, (part, domain, found) in enumerate(zip(pool.domains, measured, scored, strict=True)):
        lddt[domain.rows, part], consensus[domain.rows, part] = domain.residue_lddt, found.consensus
        residues = (~np.isnan(domain.residue_lddt)).sum(1, keepdims=True)
        scores[domain.rows] += found.scores * residues / size
        shapes[domain.rows, index] = found.first_copy
    coverage = (~np.isnan(lddt)).mean(1)

    ranked = []
    originals: dict[bytes, str] = {}
    for row in sorted(
        np.flatnonzero(coverage), key=lambda r: (-scores[r, 0], pool.members[r].name)
    ):
        name, source = pool.members[row][:2]
        original = originals.setdefault(shapes[row].tobytes(), name)
        ranked.append(
            RankedModel(
                name=name,
                gdt_ts=float(scores[row, 0]),
                lddt=float(scores[row, 1]),
                coverage=float(coverage[row]),
                duplicate_of=None if original == name else original,
                source=str(source.path) if isinstance(source, ModelFile) else "",
                residue_lddt=lddt[row],
                consensus=consensus[row],
            )
        )
    return tuple(ranked)
