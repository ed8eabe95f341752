"""Merge the pools' estimates into the rows of one table."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..comparison.superposition import core_motion
from ..executor.predictor_folders import OwnScores, Sample, sample_of
from .estimates import PoolEstimates
from .members import ModelPool, PoolMember
from .outline import ModelFile
from .result import RankedModel

MOST_NAMED = 3


class Origins:
    """What the structure predictors that wrote some of the members say of them, by name."""

    def __init__(self, pools: Sequence[ModelPool]) -> None:
        sources = ((member.source, member.name) for pool in pools for member in pool.members)
        names = {source.path: name for source, name in sources if isinstance(source, ModelFile)}
        self._samples: dict[str, Sample] = {
            name: sample for path, name in names.items() if (sample := sample_of(path))
        }
        self.twin_of = {
            name: names[sample.twin]
            for name, sample in self._samples.items()
            if sample.twin in names
        }

    def twins(self, pool: ModelPool) -> NDArray[np.int64]:
        """A number for each member, shared by the relaxed and unrelaxed forms of one sample."""
        names = [min(m.name, self.twin_of.get(m.name, m.name)) for m in pool.members]
        return np.unique(names, return_inverse=True)[1]

    def own_scores(self, name: str) -> OwnScores | tuple[None, None, None]:
        return self._samples[name].own_scores() if name in self._samples else (None, None, None)


def ranked_models(pools: Sequence[PoolEstimates], origins: Origins) -> tuple[RankedModel, ...]:
    """A row for each member of each pool, best first."""
    entries = [
        (found, row, member)
        for found in pools
        for row, member in enumerate(found.scored.pool.members)
    ]
    entries.sort(key=lambda entry: (-entry[0].score[entry[1]], entry[2].name))
    top, top_row, _ = entries[0]
    anchor, originals, ranked = top.assembly.points[top_row], dict[object, str](), []
    for found, row, member in entries:
        target, points = found.scored.pool.target, found.assembly.points[row]
        if found is not top:
            points = target.matched_to(points, top.scored.pool.target, anchor)
        shape = found, found.assembly.first_copy[row], _mutations(member, "".join(target.sequences))
        original = originals.setdefault(shape, member.name)
        program, program_score, program_iptm = origins.own_scores(member.name)
        ranked.append(
            RankedModel(
                name=member.name,
                score=float(found.score[row]),
                gdt_ts=float(found.gdt_ts[row]),
                lddt=float(found.scored.global_lddt[row]),
                pool_lddt=_optional(found.pool_lddt[row]),
                interface_lddt=_optional(found.assembly.interface_lddt[row]),
                pool_interface_lddt=_optional(found.pool_interface_lddt[row]),
                coverage=float(found.coverage[row]),
                duplicate_of=None if original == member.name else original,
                source=str(member.source.path) if isinstance(member.source, ModelFile) else "",
                sequences=target.sequences,
                residue_lddt=found.scored.residue_lddt[row],
                consensus=found.consensus[row],
                motion=core_motion(points[0], anchor[0]),
                program=program,
                program_score=program_score,
                program_iptm=program_iptm,
                twin_of=origins.twin_of.get(member.name),
            )
        )
    return tuple(ranked)


def pool_notes(pools: Sequence[PoolEstimates]) -> list[str]:
    """What the table does not show: residues that had no part in the order, and separate pools."""
    members = [member for found in pools for member in found.scored.pool.members]
    extra = {m.name: count for m in members if (count := int((m.place < 0).sum()))}
    notes = [f"residues outside the target are not ranked: {_listed(extra)}"] if extra else []
    if len(pools) > 1:
        notes.append(
            f"the models are of {len(pools)} complexes that differ in a chain's sequence; "
            "each is compared only with its own kind"
        )
    if any(f.scored.pool.is_complex and np.isnan(f.assembly.interface_lddt).any() for f in pools):
        notes.append("the network gave no interface score for some models with chains in contact")
    return notes


def _listed(counts: Mapping[str, int]) -> str:
    most = sorted(counts, key=lambda name: (-counts[name], name))[:MOST_NAMED]
    more = f", and some of {len(counts) - len(most)} more" * (len(counts) > len(most))
    return ", ".join(f"{counts[name]} of {name}" for name in most) + more


def _mutations(member: PoolMember, target: str) -> frozenset[tuple[int, str]]:
    placed = zip(member.place.tolist(), member.sequence, strict=True)
    return frozenset((at, code) for at, code in placed if at >= 0 and code != target[at])


def _optional(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
