"""Read models, sort them into pools, and lay each along its pool's target."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DeepaccError, describe_error
from ..executor import Executor
from ..executor.inputs import collect_inputs
from ..molecule.protein import Protein, consecutive_slices
from ..support.files import PathLike
from ..support.progress import Progress, silent
from .domains import split_into_domains
from .grouping import common_targets
from .outline import FEWEST_RESIDUES, ModelFile, Outline, Source, label, read_outlines
from .result import Unranked
from .target import PoolTarget

Models = PathLike | Protein | Iterable[PathLike | Protein]
Named = list[tuple[str, Path | Protein]]


class PoolMember(NamedTuple):
    """`place` is each of the model's residues' position on the target, or -1.

    `cuts` are the residues at which another of the target's chains begins under the same chain id.
    """

    name: str
    source: Source
    digest: str
    sequence: str
    place: NDArray[np.int32]
    cuts: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class ModelPool:
    """Members are in the order of their digests, so neither names nor input order sway a score.

    `points` is (members, 2, target, 3): Cα and Cβ, NaN where a member has no residue. `domains` are
    the stretches of the target whose folds are judged on their own.
    """

    target: PoolTarget
    members: tuple[PoolMember, ...]
    points: NDArray[np.float32]
    domains: tuple[slice, ...]

    @property
    def is_complex(self) -> bool:
        return len(self.target.strands) > 1


def name_models(models: Models, report: Callable[[str], None]) -> Named:
    """Proteins, files, and the files in folders. `report` is told what a folder has besides."""
    given = [models] if isinstance(models, str | os.PathLike | Protein) else list(models)
    named: Named = [(item.name, item) for item in given if isinstance(item, Protein)]
    named += collect_inputs((item for item in given if not isinstance(item, Protein)), report)
    if not named:
        raise DeepaccError("there are no models to rank")
    return named


def failure(name: str, where: str, error: BaseException) -> Unranked:
    """The entry of a model that raised an error, with a reason that says `where` it is."""
    cause = describe_error(error)
    return Unranked(name, cause if where in cause else f"{where}: {cause}")


def nothing_to_rank(left_out: Iterable[Unranked]) -> DeepaccError:
    return DeepaccError(f"no model can be ranked: {next(iter(left_out)).reason}")


def read_pools(
    named: Named, executor: Executor, stated: PoolTarget | None = None, progress: Progress = silent
) -> tuple[list[ModelPool], list[Unranked]]:
    """The pools, largest first, and the models that are in none.

    There is one pool, unless no target is `stated` and the models are designs that differ.
    """
    usable, left_out = _read_outlines(named, executor, progress)
    kinds = {outline.digest: outline.strands for *_, outline in usable}.values()
    targets = dict.fromkeys(kinds, stated) if stated else common_targets(kinds)
    place_of = cache(lambda strands: targets[strands].place(strands))
    groups: dict[PoolTarget, list[tuple[PoolMember, Outline]]] = {}
    for name, source, outline in usable:
        place = place_of(outline.strands)
        if (place >= 0).sum() < FEWEST_RESIDUES:
            reason = "its sequence is not the target's, so it is a model of another protein"
            left_out.append(Unranked(name, f"{label(source)}: {reason}"))
            continue
        sequence = "".join(strand.sequence for strand in outline.strands)
        target = targets[outline.strands]
        cuts = _cuts(outline, np.where(place >= 0, target.chain_index[place], -1))
        member = PoolMember(name, source, outline.digest, sequence, place, cuts)
        groups.setdefault(target, []).append((member, outline))
    if not groups:
        raise nothing_to_rank(left_out)
    pools = [_pool(target, entries) for target, entries in groups.items()]
    return sorted(pools, key=lambda pool: (-len(pool.members), pool.target.strands)), left_out


def along_target(size: int, place: NDArray[np.int32], outline: Outline) -> NDArray[np.float32]:
    """A model's Cα and Cβ atoms on a target of this size, (2, size, 3); NaN where it has none."""
    points = np.full((2, size, 3), np.nan, np.float32)
    points[:, place[place >= 0]] = outline.points[:, place >= 0]
    return points


def _cuts(outline: Outline, homes: NDArray[np.int64]) -> tuple[int, ...]:
    cuts = []
    for chain in consecutive_slices(len(strand.sequence) for strand in outline.strands):
        placed = chain.start + np.flatnonzero(homes[chain] >= 0)
        cuts += placed[1:][np.diff(homes[placed]) != 0].tolist()
    return tuple(cuts)


def _pool(target: PoolTarget, entries: list[tuple[PoolMember, Outline]]) -> ModelPool:
    points = np.array([along_target(len(target), m.place, outline) for m, outline in entries])
    domains = [part for chain in target.chains for part in split_into_domains(chain, points[:, 1])]
    return ModelPool(target, tuple(member for member, _ in entries), points, tuple(domains))


def _read_outlines(
    named: Named, executor: Executor, progress: Progress
) -> tuple[list[tuple[str, Source, Outline]], list[Unranked]]:
    found: dict[int, list[tuple[Source, Outline | BaseException]]] = {}
    outcomes = executor.outcomes(read_outlines, (given for _, given in named))
    for index, outlines, error in outcomes:
        given = named[index][1]
        source = given if isinstance(given, Protein) else ModelFile(given)
        found[index] = [(source, error)] if error else outlines
        progress(len(found) / len(named), f"Reading {len(found)} of {len(named)}")

    left_out, usable, taken = [], [], Counter[str]()
    for index, (stem, _) in enumerate(named):
        for source, outline in found.pop(index):
            name = _unused_name(stem, source, taken)
            if isinstance(outline, Outline):
                usable.append((name, source, outline))
            else:
                left_out.append(failure(name, label(source), outline))
    if not usable:
        raise nothing_to_rank(left_out)
    return sorted(usable, key=lambda entry: (entry[2].digest, entry[0])), left_out


def _unused_name(stem: str, source: Source, taken: Counter[str]) -> str:
    numbered = isinstance(source, ModelFile) and source.number
    name = f"{stem}_model{numbered}" if numbered else stem
    while taken[name]:
        taken[name] += 1
        name = f"{name}_{taken[name]}"
    taken[name] = 1
    return name
