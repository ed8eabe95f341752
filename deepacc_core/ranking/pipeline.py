"""From files to a ranking."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..errors import DeepaccError
from ..executor import Executor, InProcess
from ..molecule.protein import consecutive_slices
from ..network.registry import DEFAULT_MODEL, resolve_model
from ..support.files import PathLike
from ..support.progress import Progress, silent, stage
from .estimates import Estimator
from .extraction import FeatureJob, score_pools
from .extras import checked_extras, default_extras
from .features import GROUPS
from .members import Models, name_models, read_pools
from .ranker import base_groups, load_rankers
from .result import Ranking
from .rows import Origins, pool_notes, ranked_models
from .store import open_store
from .target import stated_target


def rank(
    models: Models,
    *,
    single: bool = False,
    model: PathLike = DEFAULT_MODEL,
    distogram: PathLike | None = None,
    sequence: PathLike | None = None,
    extras: Iterable[str] | None = None,
    ranker: PathLike | None = None,
    stages: int = 2,
    executor: Executor | None = None,
    cache: PathLike | None = None,
    progress: Progress = silent,
) -> Ranking:
    """Order the models of a protein or complex by predicted accuracy: files, folders or Proteins.

    `single` judges each model alone, as is done anyway when fewer than three are distinct.
    `sequence` is the target's, as letters or a FASTA file; by default it is what most models hold.
    `extras` are any of "maps", "images" and "energy". `cache` is a file that keeps features
    between runs. A model that cannot be read, or is of another protein, is listed in the result's
    `left_out`.
    """
    notes: list[str] = []
    named, executor = name_models(models, notes.append), executor or InProcess()
    target = None if sequence is None else stated_target(sequence)
    job = FeatureJob(resolve_model(model), Path(distogram) if distogram else None)
    rankers = load_rankers(ranker)
    base = base_groups(rankers)
    if stages not in (1, 2):
        raise DeepaccError(f"the ranker has 1 or 2 stages, not {stages}")

    with open_store(cache) as store:
        pools, left_out = read_pools(named, executor, target, stage(progress, 0, 0.1))
        if extras is None:
            usual = default_extras(job.model, bool(distogram), pools[0].is_complex)
            extras = [group for group in usual if (*base, group) in rankers]
        groups = (*base, *checked_extras(extras, distogram is not None))
        if groups not in rankers:
            listed = ", ".join(groups)
            raise DeepaccError(f"the ranker was not trained on {listed}: choose other extras")
        progress(0.1, "Loading the network")
        scored, failed = score_pools(pools, groups, job, executor, store, stage(progress, 0.1, 0.9))

    estimator, origins = Estimator(rankers, groups, single, stages), Origins(pools)
    shares, estimates = consecutive_slices(len(each.pool.members) for each in scored), []
    for each, share in zip(scored, shares, strict=True):
        start, stop = (0.9 + 0.1 * at / shares[-1].stop for at in (share.start, share.stop))
        estimates.append(estimator(each, origins.twins(each.pool), stage(progress, start, stop)))
    ranking = Ranking(
        models=ranked_models(estimates, origins),
        left_out=tuple(sorted((*left_out, *failed))),
        features=tuple(g for g in GROUPS if any(g in each.used for each in estimates)),
        sequences=scored[0].pool.target.sequences,
        domains=scored[0].pool.domains,
        notes=(*notes, *pool_notes(estimates)),
    )
    progress(1, "Done")
    return ranking
