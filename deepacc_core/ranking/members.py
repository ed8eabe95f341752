"""Read a pool, and lay its models along their target."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DeepaccError, describe_error
from ..executor import Executor
from ..executor.inputs import collect_inputs
from ..molecule.protein import Protein
from ..support.files import PathLike
from ..support.progress import Progress, silent
from .domains import split_into_domains
from .outline import FEWEST_RESIDUES, ModelFile, Outline, Source, label, read_outlines
from .result import LeftOut
from .target import Target, common_target

Models = PathLike | Protein | Iterable[PathLike | Protein]
Named = list[tuple[str, Path | Protein]]


class Member(NamedTuple):
    name: str
    source: Source
    digest: str
    place: NDArray[np.int32]  # each residue's position on the target, or -1


@dataclass(frozen=True, eq=False)
class Pool:
    """Members are in the order of their digests, so neither names nor input order sway a score.

    `points` is (members, 2, target, 3): Cα and Cβ, NaN where a member has no residue.
    """

    target: Target
    members: tuple[Member, ...]
    points: NDArray[np.float32]
    domains: tuple[slice, ...]
    left_out: tuple[LeftOut, ...]


def name_models(models: Models) -> Named:
    """Proteins, files, and the files in folders."""
    given = [models] if isinstance(models, str | os.PathLike | Protein) else list(models)
    named: Named = [(item.name, item) for item in given if isinstance(item, Protein)]
    named += collect_inputs(item for item in given if not isinstance(item, Protein))
    if not named:
        raise DeepaccError("there are no models to rank")
    return named


def failure(name: str, where: str, error: BaseException) -> LeftOut:
    cause = describe_error(error)
    return LeftOut(name, cause if where in cause else f"{where}: {cause}")


def nothing_to_rank(left_out: Iterable[LeftOut]) -> DeepaccError:
    return DeepaccError(f"no model can be ranked: {next(iter(left_out)).reason}")


def read_pool(
    named: Named, executor: Executor, target: Target | None = None, progress: Progress = silent
) -> Pool:
    """Without a `target`, it is the protein that most of the models are of."""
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
    usable.sort(key=lambda entry: (entry[2].digest, entry[0]))
    target = target or common_target({o.digest: o.strands for *_, o in usable}.values())

    place_of = cache(target.place)
    members: list[Member] = []
    points = np.full((len(usable), 2, len(target), 3), np.nan, np.float32)
    for name, source, outline in usable:
        place = place_of(outline.strands)
        if (placed := place >= 0).sum() < FEWEST_RESIDUES:
            reason = "its sequence is not the target's, so it is a model of another protein"
            left_out.append(LeftOut(name, f"{label(source)}: {reason}"))
            continue
        points[len(members)][:, place[placed]] = outline.points[:, placed]
        members.append(Member(name, source, outline.digest, place))
    if not members:
        raise nothing_to_rank(left_out)
    points = points[: len(members)]
    return Pool(target, tuple(members), points, tuple(_domains(target, points)), tuple(left_out))


def _unused_name(stem: str, source: Source, taken: Counter[str]) -> str:
    numbered = isinstance(source, ModelFile) and source.number
    name = f"{stem}_model{numbered}" if numbered else stem
    while taken[name]:
        taken[name] += 1
        name = f"{name}_{taken[name]}"
    taken[name] = 1
    return name


def _domains(target: Target, points: NDArray[np.float32]) -> Iterator[slice]:
    for chain in target.chains:
        yield from split_into_domains(chain, points[:, 1])
