"""The ways to make a new model. Each is one task for a worker, and depends on its seed alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...mechanics.kernels import Array
from ...mechanics.restraints import Restraints
from ...prediction import ChainPrediction
from ...prediction.regions import SHORTEST_RUN, least_accurate, runs, smoothed, unreliable_residues
from ..loops.loop import Loop
from ..loops.sampling import sample_loop
from ..restraints import RestraintSet
from ..site import HINGE, neighbours_along
from ..surroundings import Mask
from ..windows import choose_windows
from .averaging import superposed
from .consensus import Consensus
from .context import Context
from .pool import RECOMBINED_SHARE, Member

RANK_PENALTY = 0.01  # the energy decides between loops that the network cannot


@dataclass(frozen=True, eq=False)
class Rebuild:
    """Rebuild the parent's unreliable regions (none, if `dynamic` is None), and relax.

    The start's children, the `first`, relax all that may move, under splines; a `prediction` may
    guide them. Later ones rebuild one region and relax around it.
    """

    parent: Member
    dynamic: bool | None
    strictness: RestraintSet
    first: bool = False
    prediction: ChainPrediction | None = None

    def __call__(self, context: Context, random: np.random.Generator) -> Member | None:
        site, xyz, lddt = context.site, self.parent.xyz.astype(float), self.parent.lddt
        prediction, windows = self.prediction or context.estogram(xyz), []
        if self.dynamic is not None:
            wanted = least_accurate(lddt, lddt, self.dynamic)
            if prediction is not None:
                wanted = unreliable_residues(prediction, self.dynamic)
            wanted &= site.moving if site.selected is None else site.selected
            windows = choose_windows(site, wanted, random)
        if windows and not self.first:  # alone, a region's gain is not hidden by another's loss
            windows = [windows[random.integers(len(windows))]]
        wanted = _mask(len(xyz), windows)
        restraints = context.restrain(xyz, prediction, self.strictness, wanted, self.first)
        replaced = np.zeros_like(wanted)
        for window in windows:
            if (found := _rebuilt(context, xyz, window, restraints, random)) is not None:
                xyz, replaced[window] = found, True
        moving = site.moving
        if replaced.any() and not self.first:
            moving = moving & neighbours_along(replaced, site.bonded, HINGE)
        xyz = context.relax(xyz, moving, replaced, restraints, random)
        return context.judge(xyz, self.parent.rebuilt | replaced)


def _mask(size: int, windows: Sequence[range]) -> Mask:
    return np.isin(np.arange(size), [index for window in windows for index in window])


def _rebuilt(
    context: Context, xyz: Array, window: range, restraints: Restraints, random: np.random.Generator
) -> Array | None:
    """Of the window's best conformations, the one that the network likes most."""
    effort, own = context.effort, _mask(len(xyz), [window])
    loop = Loop(context.site, xyz, window, restraints)
    found = sample_loop(loop, effort.sampling, effort.candidates, random).xyz
    merits = [
        context.judges.scores(context.site, trial, own).mean()
        - context.drift(trial, own)
        - RANK_PENALTY * rank
        for rank, trial in enumerate(found)
    ]
    return found[np.argmax(merits)] if merits else None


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
                member.xyz, context.estogram(member.xyz), self.strictness, nothing, True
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


Move = Rebuild | Recombine | Consensus


def make(context: Context, move: Move, random: np.random.Generator) -> Member | None:
    return move(context, random)
