"""The ways to make a new model. Each is one task for a worker, and depends on its seed alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..amino_acids import CA, CB
from ..modelling.kernels import Array
from ..network.predictor import load_predictor
from ..prediction import ChainPrediction
from .averaging import superposed
from .efforts import Effort
from .engines import Relaxation, Schedule, load_engine
from .faults import find_faults
from .loops import sample_loops
from .pool import (
    CLASH_PENALTY,
    ENERGY_WEIGHT,
    RECOMBINED_SHARE,
    SELECTION_DRIFT_PENALTY,
    WHOLE_DRIFT_PENALTY,
    Member,
    difference,
)
from .regions import SHORTEST_RUN, runs, smoothed
from .restraints import NO_RESTRAINTS, Restraints, RestraintSet, make_restraints
from .side_chains import (
    conventionally_named,
    interchangeable_slots,
    roughly_packed,
    transplanted,
)
from .site import HINGE, TOUCHING, Mask, Site, atoms_of, nearest_distances, neighbours_along
from .windows import choose_windows, wanted_residues

# Energy per Å² that holds a Cα: in general, beside an obstacle, and on a mean's backbone.
TETHER, INTERFACE_TETHER, MEAN_TETHER = 0.05, 1.0, 10.0
MEAN_SIDE_CHAIN_TETHER = 3.0
BACKBONE_VARIANCE, SIDE_CHAIN_VARIANCE = 0.15, 4.0  # Å² that halve a mean's tether
RANK_PENALTY = 0.003  # the coarse energy decides between backbones that the network cannot
REGULARISING = Schedule(settling=8, minimising=32)


@dataclass(frozen=True, eq=False)
class Context:
    """What every task of one search is sent."""

    site: Site
    effort: Effort
    engine: str
    model: str
    distogram: Path | None

    def predict(self, xyz: Array) -> ChainPrediction:
        chain = replace(self.site.chain, xyz=xyz.astype(np.float32))
        return load_predictor(self.model, self.distogram).predict_chain(chain)

    def drift(self, xyz: Array, residues: Mask) -> float:
        """The penalty for leaving the start: the network overrates what it was used to choose."""
        weight = WHOLE_DRIFT_PENALTY if self.site.selected is None else SELECTION_DRIFT_PENALTY
        return weight * difference(xyz, self.site.chain.xyz, residues)

    def judge(self, xyz: Array, rebuilt: Mask) -> Member | None:
        """A new model with its fresh prediction; None if its geometry is worse than the start's."""
        site, start = self.site, self.site.chain.xyz
        if not np.isfinite(xyz[~np.isnan(start)]).all():
            return None
        faults = find_faults(site, xyz)
        if faults.worse_than(find_faults(site, start)):
            return None
        lddt = self.predict(xyz).lddt
        penalty = self.drift(xyz, site.moving) + CLASH_PENALTY * faults.clashes
        if site.selected is not None:  # the network rates many well-packed wrong loops as right
            penalty += (
                ENERGY_WEIGHT * load_engine(self.engine).energy(site, xyz) / site.moving.sum()
            )
        merit = float(lddt[site.moving].mean() - penalty)
        return Member(xyz.astype(np.float32), lddt, merit, rebuilt)

    def restrain(
        self,
        xyz: Array,
        prediction: ChainPrediction,
        strictness: RestraintSet,
        rebuilt: Mask,
        splines: bool,
    ) -> Restraints:
        if not self.effort.pair_restraints:
            return NO_RESTRAINTS
        return make_restraints(xyz, prediction, strictness, self.site.moving, rebuilt, splines)

    def relax(
        self,
        xyz: Array,
        moving: Mask,
        replaced: Mask,
        restraints: Restraints,
        random: np.random.Generator,
    ) -> Array:
        """Relax the moving residues and the side chains they touch; `replaced` ones are new."""
        site = self.site
        reach = nearest_distances(xyz[:, CB + 1 :], atoms_of(xyz[moving]), TOUCHING)
        flexible = moving | (site.repackable & np.isfinite(reach).any(1))
        # Obstacles only repel, so what is bound to one is held in their stead.
        tethers = np.zeros(xyz.shape[:2])
        tethers[:, CA] = np.where(site.bound & ~replaced, INTERFACE_TETHER, TETHER)
        job = Relaxation(
            site, xyz, moving, flexible, restraints.where(moving), xyz, tethers, ~replaced,
            self.effort.schedule, int(random.integers(2**31)),
        )  # fmt: skip
        return self.run_engine(job)

    def run_engine(self, job: Relaxation) -> Array:
        return conventionally_named(
            self.site.sequence, load_engine(self.engine).relax(job), job.flexible
        )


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


@dataclass(frozen=True, eq=False)
class Regularise:
    """Sound geometry as near as can be to a mean of models."""

    best: Member
    mean: Array
    variance: Array

    def __call__(self, context: Context, random: np.random.Generator) -> Member | None:
        site, best, mean = context.site, self.best.xyz, self.mean
        flexible = site.moving | (np.nan_to_num(best - site.chain.xyz) != 0).any((1, 2))
        # Where the models disagree, the mean is distorted and must be let go.
        variance = np.nan_to_num(self.variance)
        tethers = MEAN_SIDE_CHAIN_TETHER / (1 + variance / SIDE_CHAIN_VARIANCE)
        tethers[interchangeable_slots(site.sequence)] = 0
        tethers[:, : CB + 1] = MEAN_TETHER / (1 + variance[:, : CB + 1] / BACKBONE_VARIANCE)
        for _ in range(2):
            xyz = np.where(site.moving[:, None, None], transplanted(best, mean), best)
            job = Relaxation(
                site, xyz, site.moving, flexible, NO_RESTRAINTS, mean, tethers, flexible,
                REGULARISING, int(random.integers(2**31)),
            )  # fmt: skip
            xyz = context.run_engine(job)
            broken = find_faults(site, xyz).broken & ~find_faults(site, site.chain.xyz).broken
            if not broken.any():
                break
            spoilt = neighbours_along(broken.sum(1) > 0, site.bonded, HINGE)
            mean = np.where(spoilt[:, None, None], best, mean)
            tethers[spoilt] = np.minimum(tethers[spoilt], INTERFACE_TETHER)
        return context.judge(xyz, self.best.rebuilt)


Move = Rebuild | Recombine | Regularise


def make(context: Context, task: tuple[Move, Sequence[int]]) -> Member | None:
    move, seed = task
    return move(context, np.random.default_rng(seed))
