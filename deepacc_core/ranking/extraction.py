"""Run the network on each model, and compute the features that need the model's own file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..comparison.lddt import distances
from ..executor import Executor
from ..executor.resuming import digest, settings_digest
from ..molecule.protein import Chain, Protein, beta_carbons, consecutive_slices
from ..network.registry import LANGUAGE_MODEL
from ..scoring import predict
from ..support.progress import Progress, silent
from ..support.version import __version__
from .features import FILE_GROUPS, MAP_GROUPS, module_of, names_of
from .features.maps import FARTHEST, PredictedMap
from .members import ModelPool, PoolMember, failure, nothing_to_rank
from .outline import FEWEST_RESIDUES, label, read_again
from .result import Unranked
from .store import Store

Floats = NDArray[np.float32]
PREDICTION = "prediction"  # cached like a group: the interface lDDT, then each residue's lDDT


@dataclass(frozen=True, eq=False)
class ScoredPool:
    """A pool, less the members that failed, with what the network says of each of the rest."""

    pool: ModelPool
    global_lddt: Floats  # (members), over all of a model's residues
    interface_lddt: Floats  # (members); NaN where the network gives none
    residue_lddt: Floats  # (members, target); NaN where a member has no residue
    groups: dict[str, Floats]  # (members, domains, features) for each


class _Task(NamedTuple):
    member: PoolMember
    groups: list[str]
    domains: tuple[slice, ...]
    maps: tuple[PredictedMap, ...]


@dataclass(frozen=True)
class FeatureJob:
    """Gives one vector for each group that a task asks for: the domains' values, end to end."""

    model: str
    distogram: Path | None = None

    def __call__(self, task: _Task) -> dict[str, Floats]:
        protein = read_again(task.member.source, task.member.digest)
        return {group: self._vector(group, protein, task) for group in task.groups}

    def _vector(self, group: str, protein: Protein, task: _Task) -> Floats:
        if group == PREDICTION:
            found = predict(protein, self.model)
            cuts = task.member.cuts
            interface = (predict(_cut(protein, cuts), self.model) if cuts else found).interface_lddt
            return np.append(np.nan if interface is None else interface, found.lddt).astype("f")
        values = np.full((len(task.domains), len(names_of(group))), np.nan, np.float32)
        compute = module_of(group).features
        for index, (piece, positions) in enumerate(_pieces(protein, task)):
            if len(piece) < FEWEST_RESIDUES:
                continue
            if group == "network":
                values[index] = compute(
                    predict(Protein(protein.name, (piece,)), self.model).chains[0]
                )
            elif group in MAP_GROUPS:
                distance = distances(beta_carbons(piece.xyz)).clip(max=FARTHEST)
                values[index] = compute(distance, task.maps[index].take(positions), positions)
            else:
                values[index] = compute(piece)
        return values.ravel()

    def key(self, pool: ModelPool, member: PoolMember, group: str) -> str:
        """Stands for everything that the group's vector depends on."""
        parts: list[object] = [__version__, member.digest, group]
        if group in (PREDICTION, "network"):
            parts += [self._network_digest, member.cuts]
        if group in MAP_GROUPS:
            parts += [self._maps_digest, pool.target.sequences]
        if group != PREDICTION:
            parts += [names_of(group), pool.domains, digest(member.place.tobytes())]
        return digest(repr(parts).encode())

    @cached_property
    def _network_digest(self) -> str:
        return settings_digest(self.model, None)

    @cached_property
    def _maps_digest(self) -> str:
        return settings_digest(LANGUAGE_MODEL, self.distogram)

    def maps(self, pool: ModelPool) -> tuple[PredictedMap, ...]:
        """Each domain's distance map: from the distogram, or else from the language model."""
        from ..network.language.distance_maps import predicted_distogram, read_distogram

        @cache
        def whole(sequence: str) -> tuple[Floats, Floats]:
            path = self.distogram
            found = read_distogram(path, sequence) if path else predicted_distogram(sequence)
            return found.expected_distance(), found.contact_probability()

        maps = []
        for sequence, chain in zip(pool.target.sequences, pool.target.chains, strict=True):
            for domain in (d for d in pool.domains if chain.start <= d.start < chain.stop):
                part = slice(domain.start - chain.start, domain.stop - chain.start)
                maps.append(
                    PredictedMap(*(m[part, part].astype(np.float16) for m in whole(sequence)))
                )
        return tuple(maps)


def _cut(protein: Protein, cuts: tuple[int, ...]) -> Protein:
    """With a new chain from each of these residues on, so that the network sees an interface."""
    chains: list[Chain] = []
    for chain, span in zip(
        protein.chains, consecutive_slices(map(len, protein.chains)), strict=True
    ):
        inside = [cut - span.start for cut in cuts if span.start < cut < span.stop]
        chains += map(chain.take, np.split(np.arange(len(chain)), inside))
    return replace(protein, chains=tuple(chains))


def _pieces(protein: Protein, task: _Task) -> Iterator[tuple[Chain, NDArray[np.int32]]]:
    """The member's residues in each domain as one chain, and their positions in the domain."""
    joined, place = Chain(protein.residues, protein.sequence, protein.xyz), task.member.place
    order = np.argsort(place)
    for domain in task.domains:
        rows = order[slice(*np.searchsorted(place[order], [domain.start, domain.stop]))]
        yield joined.take(rows), place[rows] - domain.start


def score_pools(
    pools: Sequence[ModelPool],
    groups: Sequence[str],
    job: FeatureJob,
    executor: Executor,
    store: Store,
    progress: Progress = silent,
) -> tuple[list[ScoredPool], list[Unranked]]:
    """The pools with their predictions and features, and the members that gave an error."""
    wanted = [PREDICTION, *(group for group in groups if group in FILE_GROUPS)]
    vectors: dict[str, dict[str, Floats]] = {}
    pending = []
    for pool in pools:
        for member in pool.members:
            stored = {group: store.get(job.key(pool, member, group)) for group in wanted}
            vectors[member.name] = {g: value for g, value in stored.items() if value is not None}
            if missing := [group for group in wanted if group not in vectors[member.name]]:
                pending.append((pool, member, missing))

    def tasks() -> Iterator[_Task]:
        maps: dict[ModelPool, tuple[PredictedMap, ...]] = {}
        for pool, member, missing in pending:
            if pool not in maps and not set(missing).isdisjoint(MAP_GROUPS):
                maps = {pool: job.maps(pool)}
            yield _Task(member, missing, pool.domains, maps.get(pool, ()))

    count, failed = len(vectors), []
    for done, (index, found, error) in enumerate(executor.outcomes(job, tasks()), 1):
        pool, member, _ = pending[index]
        if error:
            failed.append(failure(member.name, label(member.source), error))
            del vectors[member.name]
        else:
            store.put({job.key(pool, member, group): value for group, value in found.items()})
            vectors[member.name] |= found
        progress(done / len(pending), f"Scoring {count - len(pending) + done} of {count}")
    if not vectors:
        raise nothing_to_rank(failed)
    return [scored for pool in pools if (scored := _gathered(pool, vectors))], failed


def _gathered(pool: ModelPool, vectors: dict[str, dict[str, Floats]]) -> ScoredPool | None:
    rows = [row for row, member in enumerate(pool.members) if member.name in vectors]
    if not rows:
        return None
    pool = replace(pool, members=tuple(pool.members[row] for row in rows), points=pool.points[rows])
    own = [vectors[member.name] for member in pool.members]
    predictions = [each.pop(PREDICTION) for each in own]
    lddt = np.full((len(rows), len(pool.target)), np.nan, np.float32)
    for row, member, prediction in zip(lddt, pool.members, predictions, strict=True):
        row[member.place[member.place >= 0]] = prediction[1:][member.place >= 0]
    shape = len(rows), len(pool.domains), -1
    return ScoredPool(
        pool=pool,
        global_lddt=np.array([prediction[1:].mean() for prediction in predictions]),
        interface_lddt=np.array([prediction[0] for prediction in predictions]),
        residue_lddt=lddt,
        groups={group: np.reshape([each[group] for each in own], shape) for group in own[0]},
    )
