"""Carrying out a plan: gaps, then registers, then loops, then long stretches and whole chains."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..amino_acids import CA
from ..errors import DeepaccError
from ..prediction import Prediction
from ..prediction.regions import runs, selection_text
from ..support.progress import Progress, stage
from ..validation.register import register_shifts
from .checkpoint import Tasks
from .decision import Candidate, Decision
from .draft import Draft
from .efforts import Effort, LoopEffort
from .judges import Judges
from .loops.choice import CLEAR_FIT_GAIN, GAIN_MARGIN, RELIABLE_LDDT, alpha_rmsd, decide
from .loops.ensemble import make_ensemble
from .plan import RefinementPlan
from .result import Verdict
from .search.context import Context
from .search.evolution import Evolution
from .search.pool import Member
from .site import HINGE, Site, make_site, neighbours_along
from .surroundings import Mask
from .windows import LONGEST, choose_windows

MOST_WIDENING = 3  # residues on each side of a gap that cannot be closed by itself
LONGEST_SHIFTED = 60


@dataclass(eq=False)
class Steps:
    """`draft` takes each decision as it is made."""

    draft: Draft
    effort: Effort
    judges: Judges
    tasks: Tasks
    guide: Prediction | None
    decisions: list[Decision] = field(default_factory=list)

    def carry_out(self, plan: RefinementPlan, progress: Progress) -> None:
        draft, absent = self.draft, ~self.draft.present
        # What is selected beside a gap moves as its hinge.
        bonded = np.append(draft.joined, True)
        selected = plan.selected & ~neighbours_along(absent, bonded, HINGE)
        gaps, stretches = list(self._stretches(absent)), list(self._stretches(selected))
        loops = [(index, run) for index, run in stretches if len(run) <= LONGEST]
        long: dict[int, Mask] = {}
        for index, run in stretches:
            if len(run) > LONGEST:
                long.setdefault(index, np.zeros(len(draft.protein.chains[index]), bool))[run] = True
        count = len(gaps) + len(loops) + len(long) + len(plan.whole)
        shares = (stage(progress, turn / count, (turn + 1) / count) for turn in range(count))
        for index, run in gaps:
            self._build(index, run, next(shares))
        for index, run in loops:
            self._rebuild(index, run, next(shares))
        for index, mask in long.items():
            share = next(shares)
            self._shift_registers(index, mask, stage(share, 0, 0.1))
            self._evolve(make_site(self.draft, index, mask), stage(share, 0.1, 1))
        for index in plan.whole:
            self._evolve(make_site(self.draft, index, None), next(shares))

    def _stretches(self, marked: Mask) -> Iterator[tuple[int, range]]:
        for index in range(len(self.draft.protein.chains)):
            span = self.draft.span(index)
            yield from ((index, run) for run in runs(marked[span], self.draft.joined[span][1:]))

    def _site(self, index: int, stretch: range) -> Site:
        size = len(self.draft.protein.chains[index])
        return make_site(self.draft, index, np.isin(np.arange(size), stretch))

    def _take(self, decision: Decision) -> None:
        self.decisions.append(decision)
        if decision.chosen is not None:
            self.draft = decision.site.drafted(decision.chosen.xyz)

    def _loop(
        self, site: Site, window: range, effort: LoopEffort, shifts: list[int], progress: Progress
    ) -> bool:
        ensemble = make_ensemble(site, window, effort, shifts, self.judges, self.tasks, progress)
        if ensemble is not None:
            self._take(decide(site, window, ensemble))
        return ensemble is not None

    def _build(self, index: int, gap: range, progress: Progress) -> None:
        """The residues beside a gap are often the worst placed, and give way if they must."""
        size = len(self.draft.protein.chains[index])
        there, window = self.draft.present[self.draft.span(index)], gap
        for _ in range(MOST_WIDENING + 1):
            site = self._site(index, window)
            if self._loop(site, window, self.effort.loop, [], progress):
                return
            for before, after in ((1, 0), (0, 1)):
                wider = range(window.start - before, window.stop + after)
                anchored = (
                    wider.start > 0
                    and wider.stop < size
                    and there[[wider.start - 1, wider.stop]].all()
                )
                if (
                    anchored
                    and site.can_rebuild(wider)
                    and site.bonded[[wider.start, wider.stop]].all()
                ):
                    window = wider
        name = selection_text(self.draft.protein.chains[index].residues, gap)
        raise DeepaccError(f"nothing was moved: no chain of {name} joins its neighbours")

    def _rebuild(self, index: int, stretch: range, progress: Progress) -> None:
        site, effort = self._site(index, stretch), self.effort.loop
        assert site.selected is not None
        windows = choose_windows(site, site.selected, self.tasks.random())
        if not windows:  # a peptide with nothing to hang on, or residues that are all held
            self._evolve(site, progress)
        for turn, window in enumerate(windows):
            site = self._site(index, stretch) if turn else site
            shifts = [shift for _, shift in self._suggested_shifts(site)] + list(effort.shifts)
            shifts = [shift for shift in shifts if len(window) > 2 * abs(shift) + 2]
            share = stage(progress, turn / len(windows), (turn + 1) / len(windows))
            self._loop(site, window, effort, shifts, share)

    def _suggested_shifts(self, site: Site) -> list[tuple[range, int]]:
        """The stretches of the site's selection that validation finds out of register."""
        assert site.selected is not None
        marked, start = (
            site.among_built(self.draft, site.selected),
            self.draft.span(site.index).start,
        )
        return [
            (range(found.residues[0] - start, found.residues[-1] + 1 - start), found.shift)
            for found in register_shifts(self.draft.built(), self.draft.density, marked)
        ]

    def _shift_registers(self, index: int, selected: Mask, progress: Progress) -> None:
        """In a long selection, each such stretch is a window that is shifted but not grown anew."""
        whole = make_site(self.draft, index, selected)
        for stretch, shift in self._suggested_shifts(whole):
            wanted = np.isin(np.arange(len(selected)), stretch)
            wanted = neighbours_along(wanted, whole.bonded, abs(shift) + 2) & selected
            window = max(
                runs(wanted & whole.rebuildable, whole.bonded[1:-1]), key=len, default=range(0)
            )
            if 2 * abs(shift) + 2 < len(window) <= LONGEST_SHIFTED and whole.can_rebuild(window):
                effort = replace(self.effort.loop, runs=0)
                self._loop(self._site(index, window), window, effort, [shift], progress)

    def _evolve(self, site: Site, progress: Progress) -> None:
        """Take the search's first result that scores higher than the start, and fits no worse."""
        refined = site.moving if site.selected is None else site.selected
        decision = Decision(
            site=site, refined=refined, verdict=Verdict.KEPT, chosen=None, rebuilt=refined & False
        )
        if not site.moving.any():
            return self._take(replace(decision, verdict=Verdict.UNCHANGED))
        context, guide = Context(site, self.effort.chain, self.judges), None
        if self.guide is not None and len(self.guide.chains[site.index]) == len(site.xyz):
            guide = self.guide.chains[site.index]
        start = context.scores(site.xyz)[refined]
        start_fit = self.judges.fit(site, site.xyz, refined)

        def is_better(member: Member) -> bool:
            gain = (self.judges.fit(site, member.xyz, refined) or 0) - (start_fit or 0)
            scores_higher = bool(member.lddt[refined].mean() >= start.mean())
            return gain >= CLEAR_FIT_GAIN or (gain >= 0 and scores_higher)

        for member in Evolution(context, self.tasks, progress).run(guide, is_better):
            lddt, fit = member.lddt[refined], self.judges.fit(site, member.xyz, refined)
            movement = float(alpha_rmsd(member.xyz[refined, CA], site.xyz[refined, CA]))
            # One search, which the network steered, bears out little more than the start's score.
            ceiling = np.minimum(start + GAIN_MARGIN, 1)
            candidate = Candidate(member.xyz, lddt, ceiling, movement, fit)
            if decision.chosen is None and is_better(member):
                verdict = (
                    Verdict.BETTER
                    if np.minimum(lddt, ceiling).mean() >= RELIABLE_LDDT
                    else Verdict.UNCERTAIN
                )
                decision = replace(
                    decision, verdict=verdict, chosen=candidate, rebuilt=member.rebuilt
                )
            else:
                decision = replace(decision, alternatives=(*decision.alternatives, candidate))
        self._take(decision)
