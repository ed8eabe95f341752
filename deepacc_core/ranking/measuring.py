"""Compute the single-model features of a pool's members, domain by domain."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..comparison.lddt import distances
from ..errors import DeepaccError
from ..executor import Executor
from ..executor.batch_prediction import settings_digest
from ..molecule.protein import Chain, beta_carbons
from ..support.progress import Progress, silent
from ..support.version import __version__
from .features import MAP_GROUPS, module_of, names_of
from .features.maps import FARTHEST, PredictedMap
from .members import Member, Pool, failure, nothing_to_rank
from .outline import FEWEST_RESIDUES, label, read_chains
from .result import LeftOut
from .store import Store

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Measured:
    """One domain of the members that have it. `rows` are their places in the pool."""

    rows: NDArray[np.int64]
    points: Floats  # (rows, 2, L, 3)
    residue_lddt: Floats  # (rows, L)
    groups: dict[str, Floats]  # (rows, features) for each

    @property
    def coverage(self) -> Floats:
        return (~np.isnan(self.residue_lddt)).mean(1, dtype=np.float32)

    def take(self, index: NDArray[np.int64]) -> Measured:
        groups = {group: values[index] for group, values in self.groups.items()}
        return Measured(self.rows[index], self.points[index], self.residue_lddt[index], groups)


@dataclass(frozen=True, eq=False)
class Job:
    """What a worker needs. For each group it gives one vector: the domains' values, end to end."""

    model: str
    domains: tuple[slice, ...]
    maps: tuple[PredictedMap, ...] = ()

    def __call__(self, task: tuple[Member, list[str]]) -> dict[str, Floats]:
        member, groups = task
        parts: dict[str, list[Floats]] = {group: [] for group in groups}
        for index, (piece, positions) in enumerate(_pieces(member, self.domains)):
            for group in groups:
                values = np.full(self.widths(group)[index], np.nan, np.float32)
                if len(piece) >= FEWEST_RESIDUES:
                    self._fill(values, group, index, piece, positions)
                parts[group].append(values)
        return {group: np.concatenate(values) for group, values in parts.items()}

    def widths(self, group: str) -> list[int]:
        """The network's values end in a score for each residue of the domain."""
        count = len(names_of(group))
        return [count + (part.stop - part.start) * (group == "network") for part in self.domains]

    def _fill(
        self, values: Floats, group: str, domain: int, piece: Chain, positions: NDArray[np.int32]
    ) -> None:
        compute, count = module_of(group).features, len(names_of(group))
        if group == "network":
            from ..network.predictor import load_predictor

            prediction = load_predictor(self.model).predict_chain(piece)
            values[:count], values[count + positions] = compute(prediction), prediction.lddt
        elif group in MAP_GROUPS:
            distance = distances(beta_carbons(piece.xyz)).clip(max=FARTHEST)
            values[:] = compute(distance, self.maps[domain].take(positions), positions)
        else:
            values[:] = compute(piece)

    def key(self, member: Member, group: str) -> str:
        """Stands for everything that the group's vector depends on."""
        setting = self._network_digest if group == "network" else ""
        setting = self._maps_digest if group in MAP_GROUPS else setting
        parts = repr((__version__, names_of(group), setting, self.domains, member.digest))
        return hashlib.sha256(parts.encode() + member.place.tobytes()).hexdigest()

    @cached_property
    def _network_digest(self) -> str:
        return settings_digest(self.model, None)

    @cached_property
    def _maps_digest(self) -> str:
        return hashlib.sha256(b"".join(each.distance.tobytes() for each in self.maps)).hexdigest()


def _pieces(member: Member, domains: Sequence[slice]) -> Iterator[tuple[Chain, NDArray[np.int32]]]:
    """The member's residues in each domain as one chain, and their positions in the domain."""
    chains, digest = read_chains(member.source)
    if digest != member.digest:
        raise DeepaccError("the file changed while it was being ranked")
    residues = [residue for chain in chains for residue in chain.residues]
    sequence = "".join(chain.sequence for chain in chains)
    xyz, order = np.concatenate([chain.xyz for chain in chains]), np.argsort(member.place)
    for domain in domains:
        rows = order[slice(*np.searchsorted(member.place[order], [domain.start, domain.stop]))]
        own = "".join(sequence[row] for row in rows)
        piece = Chain(tuple(residues[row] for row in rows), own, xyz[rows])
        yield piece, member.place[rows] - domain.start


def measure(
    pool: Pool,
    groups: Sequence[str],
    job: Job,
    executor: Executor,
    store: Store,
    progress: Progress = silent,
) -> tuple[list[Measured], list[LeftOut]]:
    """The features of each domain, and the members that could not be measured."""
    count = len(pool.members)
    values = {g: np.full((count, sum(job.widths(g))), np.nan, np.float32) for g in groups}
    missing: dict[int, list[str]] = {}
    for row, member in enumerate(pool.members):
        for group in groups:
            if (known := store.get(job.key(member, group))) is None:
                missing.setdefault(row, []).append(group)
            else:
                values[group][row] = known

    rows, failed = list(missing), []
    outcomes = executor.outcomes(job, ((pool.members[row], missing[row]) for row in rows))
    for done, (index, vectors, error) in enumerate(outcomes, 1):
        member = pool.members[rows[index]]
        if error:
            failed.append(failure(member.name, label(member.source), error))
            values["network"][rows[index]] = np.nan
        else:
            store.put({job.key(member, group): vector for group, vector in vectors.items()})
            for group, vector in vectors.items():
                values[group][rows[index]] = vector
        progress(done / len(rows), f"Scoring {count - len(rows) + done} of {count}")
    if len(failed) == count:
        raise nothing_to_rank(failed)
    return list(_by_domain(pool, job, values)), failed


def _by_domain(pool: Pool, job: Job, values: dict[str, Floats]) -> Iterator[Measured]:
    split = {g: np.split(v, np.cumsum(job.widths(g))[:-1], axis=1) for g, v in values.items()}
    for index, domain in enumerate(pool.domains):
        groups = {group: parts[index] for group, parts in split.items()}
        groups["network"], lddt = np.split(groups["network"], [len(names_of("network"))], axis=1)
        everyone = Measured(np.arange(len(lddt)), pool.points[:, :, domain], lddt, groups)
        yield everyone.take(np.flatnonzero(everyone.coverage > 0))


def make_job(pool: Pool, groups: Sequence[str], model: str, distogram: Path | None = None) -> Job:
    needs_maps = not set(groups).isdisjoint(MAP_GROUPS)
    return Job(model, pool.domains, _predicted_maps(pool, distogram) if needs_maps else ())


def _predicted_maps(pool: Pool, distogram: Path | None) -> tuple[PredictedMap, ...]:
    """Each domain's distance map: from the file, or else from the language model."""
    from ..network.distance_maps import predicted_distogram, read_distogram

    maps = []
    for sequence, chain in zip(pool.target.sequences, pool.target.chains, strict=True):
        found = read_distogram(distogram, sequence) if distogram else predicted_distogram(sequence)
        whole = found.expected_distance(), found.contact_probability()
        for domain in pool.domains:
            if chain.start <= domain.start < chain.stop:
                part = slice(domain.start - chain.start, domain.stop - chain.start)
                maps.append(PredictedMap(*(m[part, part].astype(np.float16) for m in whole)))
    return tuple(maps)
