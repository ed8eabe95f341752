"""How much search each effort buys."""

from __future__ import annotations

from dataclasses import dataclass

from .engines import Schedule
from .restraints import AGGRESSIVE, CONSERVATIVE, RestraintSet


@dataclass(frozen=True)
class Effort:
    relaxed: int  # first models that only relax the start
    diversified: int  # first models that rebuild regions, static and dynamic in turn
    rounds: int
    pool: int
    parents: int  # of a round that rebuilds
    children: int  # of each parent
    recombined: int  # pool members that seek partners, every fifth round
    partners: int
    samples: int  # backbones drawn for each region of a model
    candidates: int  # of those, how many the network sees
    schedule: Schedule
    # One search for each entry; its models take the entry's restraint sets in turn.
    searches: tuple[tuple[RestraintSet, ...], ...] = ((AGGRESSIVE, CONSERVATIVE),)
    pair_restraints: bool = True  # off only to measure what they add


EFFORTS = {
    "quick": Effort(
        relaxed=1, diversified=3, rounds=0, pool=4, parents=0, children=0, recombined=0,
        partners=0, samples=80, candidates=6, schedule=Schedule(8, 30, 15),
    ),
    "thorough": Effort(
        relaxed=4, diversified=2, rounds=5, pool=5, parents=1, children=1, recombined=1,
        partners=1, samples=30, candidates=4, schedule=Schedule(10, 20, 65),
    ),
    "paper": Effort(
        relaxed=20, diversified=2000, rounds=50, pool=50, parents=10, children=12, recombined=50,
        partners=4, samples=40, candidates=6, schedule=Schedule(20, 60, 120),
        searches=((CONSERVATIVE,), (AGGRESSIVE,)),
    ),
}  # fmt: skip
