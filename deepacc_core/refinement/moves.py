"""The ways to make a new model. Each is one task for a worker, and depends on its seed alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..amino_acids import CB
from ..mechanics.kernels import Array
from ..prediction import ChainPrediction
from ..prediction.regions import SHORTEST_RUN, runs, smoothed
from .averaging import superposed
from .context import Context
from .loops import sample_loops
from .pool import RECOMBINED_SHARE, Member
from .regularising import Regularise
from .restraints import NO_RESTRAINTS, Restraints, RestraintSet
from .side_chains import roughly_packed
from .site import HINGE, Mask, neighbours_along
from .windows import choose_windows, wanted_residues

RANK_PENALTY = 0.003  # the coarse energy decides between backbones that the network cannot


@dataclass(frozen=True, eq=False)
class Rebuild:
    """Rebuild the parent's regions (none, if `dynamic` is None), and relax.

    A `prediction` comes with the start, whose children relax all that may move, under splines.
    Later parents get a fresh one, and their children rebuild one region and relax around it.
    """

    parent: Member
    prediction: ChainPrediction | None
    dynamic: bool | None
    strictness: RestraintSet

    def __call__(self, context: Context, random: np.random.Generator) -> Member | None:
        site, xyz, first = context.site, self.parent.xyz, self.prediction is not None
        prediction = self.prediction or context.predict(xyz)
        windows = []
        if self.dynamic is not None:
            windows = choose_windows(site, wanted_residues(site, prediction, self.dynamic), random)
        if windows and not first:  # alone, a region's gain is not hidden by another's loss
            windows = [windows[random.integers(len(windows))]]
        replaced = _mask(len(xyz), windows)
        # Where the network trusts what was selected as doubtful, its restraints only repeat it.
        unbound = site.selected is not None and not self.dynamic
        if windows:
            coarse = context.restrain(xyz, prediction, self.strictness, replaced, first)
            coarse = NO_RESTRAINTS if unbound else coarse
            xyz, replaced = _rebuilt(context, xyz, windows, coarse, random)
        moving = site.moving
        if replaced.any() and not first:
            moving = moving & neighbours_along(replaced, site.bonded, HINGE)
        restraints = context.restrain(self.parent.xyz, prediction, self.strictness, replaced, first)
        if unbound:
            restraints = restraints.where(replaced, touching=False)
        xyz = context.relax(xyz, moving, replaced, restraints, random)
        return context.judge(xyz, self.parent.rebuilt | replaced)


def _mask(size: int, windows: Sequence[range]) -> Mask:
    return np.isin(np.arange(size), [index for window in windows for index in window])


def _rebuilt(
    context: Context,
    xyz: Array,
    windows: list[range],
    restraints: Restraints,
    random: np.random.Generator,
) -> tuple[Array, Mask]:
    """Sample every window, and keep the backbone of each that the network likes best.

    One prediction judges a candidate of each window at once.
    """
    site, effort = context.site, context.effort
    loops = {
        window: found[: effort.candidates]
        for window in windows
        if (found := sample_loops(site, xyz, window, restraints, effort.samples, random))
    }
    replaced, best = _mask(len(xyz), list(loops)), xyz.copy()
    scores = dict.fromkeys(loops, -np.inf)
    for rank in range(max(map(len, loops.values()), default=0)):
        trial = xyz.copy()
        for window, backbones in loops.items():
            trial[window, :CB] = backbones[rank % len(backbones)]
        trial = roughly_packed(site.sequence, trial, replaced, random)
        lddt = context.predict(trial).lddt
        for window in loops:
            own = _mask(len(xyz), [window])
            score = lddt[own].mean() - context.drift(trial, own) - RANK_PENALTY * rank
            if score > scores[window]:
                scores[window], best[window] = score, trial[window]
    return best, replaced


@dataclass(frozen=True, eq=False)
class Recombine:
    """Give the seed its partner's coordinates where the partner is predicted to be better."""

    seed: Member
    partner: Member
    strictness: RestraintSet

    def __call__(self, context: Context, random: np.random.Generator) -> Member | None:
        site, seed, partner = context.site, self.seed, self.partner
        taken = complementary_residues(seed.lddt, partner.lddt, site.moving)
        if not taken.any():
            return None
        donor = superposed(partner.xyz, seed.xyz, site.moving) if site.moving.all() else partner.xyz
        nothing = np.zeros_like(taken)
        theirs, ours = (
            context.restrain(
                member.xyz, context.predict(member.xyz), self.strictness, nothing, True
            )
            for member in (partner, seed)
        )
        restraints = theirs.where(taken).joined(ours.where(taken, touching=False))
        xyz = np.where(taken[:, None, None], donor, seed.xyz)
        moving = site.moving & neighbours_along(taken, site.bonded, HINGE)
        xyz = context.relax(xyz, moving, nothing, restraints, random)
        return context.judge(xyz, np.where(taken, partner.rebuilt, seed.rebuilt))


def complementary_residues(own: Array, other: Array, moving: Mask) -> Mask:
    """Where the other's lDDT is higher, made up or cut down to 20-50% of the moving residues."""
    advantage = np.where(moving, smoothed(other - own), -np.inf)
    fewest, most = (round(share * moving.sum()) for share in RECOMBINED_SHARE)
    count = np.clip((advantage > 0).sum(), fewest, most)
    taken = np.isin(np.arange(len(own)), np.argsort(-advantage, kind="stable")[:count])
    return _mask(len(own), [run for run in runs(taken) if len(run) >= SHORTEST_RUN])


Move = Rebuild | Recombine | Regularise


def make(context: Context, task: tuple[Move, Sequence[int]]) -> Member | None:
    move, seed = task
    return move(context, np.random.default_rng(seed))
