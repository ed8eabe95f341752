"""The rankers' training examples: pools from ordinary folders, with features and true scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from ...comparison.lddt import interface_lddt, point_lddt
from ...comparison.superposition import search_superpositions
from ...errors import DeepaccError
from ...executor import Executor
from ...ranking.extraction import FeatureJob, ScoredPool, score_pools
from ...ranking.inputs import assembly_inputs, domain_inputs
from ...ranking.members import along_target, read_pools
from ...ranking.outline import FEWEST_RESIDUES, ModelFile, read_outline
from ...ranking.result import Unranked
from ...ranking.store import Store
from ...ranking.target import PoolTarget
from ...support.files import stem
from ...support.progress import Progress, silent
from ..data.targets import Target

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class PoolExample:
    """The distinct models of one domain, or of one complex. `truth` is what a `Ranker` predicts.

    For a domain it is out of the native's residues, so predictions are scaled by `coverage` first.
    """

    name: str
    cluster: str
    groups: dict[str, Floats]
    coverage: Floats  # (models)
    truth: Floats  # (models, 2)

    def __len__(self) -> int:
        return len(self.truth)


def choose_targets(targets: Sequence[Target], fewest_models: int, per_cluster: int) -> list[Target]:
    """The largest pools of each cluster, among those that have a native."""
    taken, chosen = Counter[str](), []
    for target in sorted((t for t in targets if t.native), key=lambda target: -len(target.models)):
        taken[target.cluster] += 1
        if len(target.models) >= fewest_models and taken[target.cluster] <= per_cluster:
            chosen.append(target)
    return chosen


def make_examples(
    targets: Sequence[Target],
    groups: Sequence[str],
    model: str,
    most_models: int,
    executor: Executor,
    store: Store,
    progress: Progress = silent,
) -> tuple[list[PoolExample], list[Unranked]]:
    """An example for each domain of a single chain and for each complex; and the unread models."""
    examples: list[PoolExample] = []
    left_out: list[Unranked] = []
    job = FeatureJob(model)
    for done, target in enumerate(targets):
        progress(done / len(targets), f"Scoring {target.name}")
        paths = list(target.models)
        Random(target.name).shuffle(paths)  # so that a cache serves any `most_models`
        pools, unread = read_pools([(stem(path), path) for path in paths[:most_models]], executor)
        wanted = () if pools[0].is_complex else groups
        (scored,), failed = score_pools(pools[:1], wanted, job, executor, store)
        left_out += [*unread, *failed]
        assert target.native
        native = native_points(scored.pool.target, target.native)
        make = _complex_examples if scored.pool.is_complex else _domain_examples
        examples += make(target, scored, native)
    return examples, left_out


def native_points(target: PoolTarget, native: Path) -> Floats:
    """The native's Cα and Cβ atoms along the target, (2, L, 3); NaN where it has none."""
    outline = read_outline(ModelFile(native))
    if ((place := target.place(outline.strands)) < 0).all():
        raise DeepaccError(f"{native} does not have the sequence of its models")
    return along_target(len(target), place, outline)


def _domain_examples(target: Target, scored: ScoredPool, native: Floats) -> Iterator[PoolExample]:
    for domain in domain_inputs(scored, with_pool=True):
        true, rows = native[:, domain.span], np.unique(domain.first_copy)
        if (known := int((~np.isnan(true[0, :, 0])).sum())) < 4 * FEWEST_RESIDUES:
            continue
        gdt_ts = search_superpositions(true[0], domain.points[rows, 0], known).gdt_ts
        lddt = [np.nansum(point_lddt(beta, true[1])) / known for beta in domain.points[rows, 1]]
        groups = {group: values[rows] for group, values in domain.groups.items()}
        truth = np.column_stack([gdt_ts, lddt]).astype(np.float32)
        yield PoolExample(target.name, target.cluster, groups, domain.coverage[rows], truth)


def _complex_examples(target: Target, scored: ScoredPool, native: Floats) -> Iterator[PoolExample]:
    assembly, sequence = assembly_inputs(scored, with_pool=True), scored.pool.target
    rows = np.unique(assembly.first_copy)
    rows = rows[(assembly.largest_share[rows] < 1) & (assembly.interface_lddt[rows] != 0)]
    if not len(rows):
        return
    points = np.array([sequence.matched_to(own, sequence, native) for own in assembly.points[rows]])
    whole, *chains = (
        search_superpositions(native[0, span], points[:, 0, span], len(sequence)).gdt_ts
        for span in (slice(None), *sequence.chains)
    )
    largest = assembly.largest_share[rows]
    placed = (whole / np.sum(chains, 0).clip(1e-3) - largest) / (1 - largest)
    lddt = [interface_lddt(beta, native[1], sequence.chain_index).overall for beta in points[:, 1]]
    truth = np.nan_to_num(np.column_stack([placed, lddt])).clip(0, 1).astype(np.float32)
    groups = {group: values[rows] for group, values in assembly.groups.items()}
    yield PoolExample(target.name, target.cluster, groups, np.ones(len(rows), np.float32), truth)
