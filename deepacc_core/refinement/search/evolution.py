"""The evolutionary search over one chain: diversify, improve a pool, average."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np

from ...prediction import ChainPrediction
from ...support.progress import Progress
from ..checkpoint import Tasks
from ..restraints import RestraintSet
from .consensus import Consensus
from .context import Context
from .moves import Move, Rebuild, Recombine, make
from .pool import FIRST_CUT, LAST_CUT, Member, best_first, best_partners, diverse_best

RECOMBINE_EVERY = 5
AVERAGING = "Averaging the models"
REMEMBERED = 500  # models kept for the final average
FIRST_MODEL_COST = 3  # for progress: a first model relaxes the whole chain, a later one a part


class Evolution:
    def __init__(self, context: Context, tasks: Tasks, progress: Progress) -> None:
        self.context, self.tasks, self.progress = context, tasks, progress
        self.effort = effort = context.effort
        recombinations = effort.rounds // RECOMBINE_EVERY
        self.planned = 2 * FIRST_MODEL_COST + len(effort.searches) * (
            FIRST_MODEL_COST * (effort.relaxed + effort.diversified)
            + (effort.rounds - recombinations) * effort.parents * effort.children
            + recombinations * effort.recombined * effort.partners
        )
        self.done, self.best_lddt = 0, 0.0

    def run(
        self, prediction: ChainPrediction | None, will_do: Callable[[Member], bool]
    ) -> list[Member]:
        """The candidates for the result, in order of preference; `prediction` guides the first.

        Once a consensus `will_do`, no more are made.
        """
        site = self.context.site
        lddt = self.context.scores(site.xyz)
        start = Member(site.xyz, lddt, -np.inf, np.zeros_like(site.moving))
        self._note(start, "Scoring the start")
        histories = [self._evolve(start, prediction, sets) for sets in self.effort.searches]
        history = max(histories, key=lambda members: max((m.merit for m in members), default=0))
        if not history:
            return []
        best, *others = history
        self._note(None, AVERAGING)
        consensus = Consensus.of(site, best, [member.xyz for member in (*others, start)])
        made: list[Member] = []
        for move in (consensus, replace(consensus, keep_backbone=True)):
            if not any(map(will_do, made)):
                made += self._make(AVERAGING, [move], FIRST_MODEL_COST)
        return [*made, best]

    def _evolve(
        self, start: Member, prediction: ChainPrediction | None, sets: Sequence[RestraintSet]
    ) -> list[Member]:
        """The models made, best first."""
        effort, strictness = self.effort, cycle(sets)
        kinds = [None] * effort.relaxed + [bool(k % 2) for k in range(effort.diversified)]
        moves: list[Move] = [
            Rebuild(start, kind, next(strictness), first=True, prediction=prediction)
            for kind in kinds
        ]
        history = self._make("Relaxing and rebuilding", moves, FIRST_MODEL_COST)
        pool = self._survivors(history, 0)
        turns: dict[int, int] = {}
        for number in range(1, effort.rounds + 1 if pool else 0):
            if number % RECOMBINE_EVERY:
                # Each turn as a parent costs a member some rank, so that all the good ones breed.
                order = sorted(range(len(pool)), key=lambda k: k + turns.get(id(pool[k]), 0))
                parents = [pool[k] for k in order[: effort.parents]]
                turns |= {id(parent): turns.get(id(parent), 0) + 1 for parent in parents}
                moves = [
                    Rebuild(parent, False, next(strictness))
                    for parent in parents
                    for _ in range(effort.children)
                ]
            else:
                moves = [
                    Recombine(seed, partner, next(strictness))
                    for k, seed in enumerate(pool[: effort.recombined])
                    for partner in best_partners(seed, pool[:k] + pool[k + 1 :], effort.partners)
                ]
            children = self._make(f"Improving the models, round {number} of {effort.rounds}", moves)
            pool = self._survivors(pool + children, number)
            turns = {id(member): turns.get(id(member), 0) for member in pool}
            history = best_first(history + children)[:REMEMBERED]
        return best_first(history)

    def _survivors(self, members: list[Member], number: int) -> list[Member]:
        cut = np.interp(number, [0, max(self.effort.rounds, 1)], [FIRST_CUT, LAST_CUT])
        chosen = diverse_best(members, self.effort.pool, float(cut), self.context.site.moving)
        return [members[index] for index in chosen]

    def _make(self, label: str, moves: list[Move], cost: int = 1) -> list[Member]:
        """The sound models that these moves give, in their order whichever finishes first."""
        self._note(None, label)
        made = self.tasks.run(
            partial(make, self.context), moves, Member, lambda one: self._note(one, label, cost)
        )
        return [member for member in made if member is not None]

    def _note(self, member: Member | None, label: str, cost: int = 0) -> None:
        self.done += cost
        if member is not None:
            site = self.context.site
            shown = site.moving if site.selected is None else site.selected
            self.best_lddt = max(self.best_lddt, float(member.lddt[shown].mean()))
        message = f"{label}; best predicted lDDT {self.best_lddt:.2f}"
        self.progress(self.done / self.planned, message)
