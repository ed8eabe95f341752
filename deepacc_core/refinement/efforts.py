"""How much search each effort buys."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import DeepaccError
from ..mechanics.engines import Schedule
from .loops.sampling import Sampling
from .restraints import AGGRESSIVE, CONSERVATIVE, RestraintSet


@dataclass(frozen=True)
class LoopEffort:
    runs: int  # independent searches from nothing
    sampling: Sampling
    finalists: int  # models that the engine relaxes and the network scores
    schedule: Schedule
    shifts: tuple[int, ...] = ()  # of the register, tried even if nothing suggests them


@dataclass(frozen=True)
class ChainEffort:
    relaxed: int  # first models that only relax the start
    diversified: int  # first models that rebuild regions, static and dynamic in turn
    sampling: Sampling  # for each region of a model
    candidates: int  # conformations of a region that the network sees
    schedule: Schedule
    rounds: int = 0
    pool: int = 5
    parents: int = 1  # of a round that rebuilds
    children: int = 1  # of each parent
    recombined: int = 1  # pool members that seek partners, every fifth round
    partners: int = 1
    # One search for each entry; its models take the entry's restraint sets in turn.
    searches: tuple[tuple[RestraintSet, ...], ...] = ((AGGRESSIVE, CONSERVATIVE),)


@dataclass(frozen=True)
class Effort:
    loop: LoopEffort
    chain: ChainEffort


EFFORTS = {
    "quick": Effort(
        LoopEffort(5, Sampling(1500, 40, 2, 16), 10, Schedule(4, 18, repack=False)),
        ChainEffort(2, 2, Sampling(400, 12), 2, Schedule(8, 30, 15)),
    ),
    "thorough": Effort(
        LoopEffort(13, Sampling(6000, 160, 8, 36, 16), 30, Schedule(4, 22, repack=False), (-1, 1)),
        ChainEffort(4, 2, Sampling(400, 12), 3, Schedule(10, 20, 65), rounds=5),
    ),
    "paper": Effort(
        LoopEffort(60, Sampling(12000, 320, 16, 48, 24), 120, Schedule(10, 60, repack=False),
                   (-2, -1, 1, 2)),
        ChainEffort(
            20, 2000, Sampling(1000, 24), 6, Schedule(20, 60, 120), rounds=50, pool=50, parents=10,
            children=12, recombined=50, partners=4, searches=((CONSERVATIVE,), (AGGRESSIVE,)),
        ),
    ),
}  # fmt: skip


def named_effort(effort: str | Effort) -> Effort:
    if isinstance(effort, Effort):
        return effort
    if effort not in EFFORTS:
        raise DeepaccError(f"no effort named {effort!r}: choose {', '.join(EFFORTS)}")
    return EFFORTS[effort]
