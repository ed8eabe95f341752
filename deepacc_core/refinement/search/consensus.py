"""The last move of a search: sound geometry, as near as can be to the mean of corrected models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...amino_acids import CA, CB, C, N, O
from ...mechanics.engines import Schedule
from ...mechanics.kernels import Array
from ...mechanics.symmetric_atoms import interchangeable_slots
from ...molecule.geometry import length
from ..faults import find_faults
from ..site import HINGE, Site, neighbours_along
from .averaging import average
from .context import Context
from .correction import corrected, unshrunk
from .pool import Member

BACKBONE_TETHER, SIDE_CHAIN_TETHER = 10.0, 6.0  # energy per Å²
BACKBONE_VARIANCE, SIDE_CHAIN_VARIANCE = 0.15, 4.0  # Å² that halve a tether
SHRINKAGE = 0.05  # of the backbone's bonds; this halves it too
INTERCHANGEABLE_SHARE = 0.3  # models may give two equal atoms each other's names
SCHEDULE = Schedule(settling=8, minimising=25, easing=20)
ATTEMPTS, SLACKENING = 4, 0.2


def _tethers(site: Site, mean: Array, variance: Array) -> Array:
    """Where the models disagree or the corrector hedges, the mean is distorted and is let go."""
    variance = np.nan_to_num(variance)
    tethers = SIDE_CHAIN_TETHER / (1 + variance / SIDE_CHAIN_VARIANCE)
    tethers[:, : CB + 1] = BACKBONE_TETHER / (1 + variance[:, : CB + 1] / BACKBONE_VARIANCE)
    tethers[interchangeable_slots(site.sequence)] *= INTERCHANGEABLE_SHARE
    bonds = length(mean[:, [N, C, C]] - mean[:, [CA, CA, O]]) / [1.46, 1.525, 1.23]
    shrinkage = np.convolve(np.abs(bonds - 1).mean(1), np.ones(3) / 3)[1:-1]
    return tethers / (1 + (shrinkage[:, None] / SHRINKAGE) ** 2)


@dataclass(frozen=True, eq=False)
class Consensus:
    """With `keep_backbone`, only side chains go to the mean: less is gained, and less strained."""

    best: Member
    mean: Array
    variance: Array
    keep_backbone: bool = False

    @staticmethod
    def of(site: Site, best: Member, others: Sequence[Array]) -> Consensus:
        guesses = [corrected(site, xyz) for xyz in (best.xyz, *others)]
        return Consensus(best, *average(guesses[0], guesses[1:], site.moving))

    def __call__(self, context: Context, random: np.random.Generator) -> Member | None:
        site, best, mean = context.site, self.best.xyz, self.mean
        tethers = _tethers(site, mean, self.variance)
        if self.keep_backbone:
            mean = mean + (best - mean)[:, CA, None]
            mean[:, : CB + 1] = best[:, : CB + 1]
        else:
            mean = unshrunk(site, mean)
        flexible = site.moving | (np.nan_to_num(best - site.xyz) != 0).any((1, 2))
        allowed, unavoidable = find_faults(site, site.xyz), find_faults(site, best)
        for _ in range(ATTEMPTS):
            xyz = context.run_engine(
                best, random, moving=site.moving, flexible=flexible, schedule=SCHEDULE,
                tethers=tethers, targets=mean, familiar=flexible & ~site.moving,
            )  # fmt: skip
            faults = find_faults(site, xyz)
            spoilt = (faults.broken & ~allowed.broken).any(1)
            spoilt |= faults.clashing & ~unavoidable.clashing
            if not spoilt.any():
                break
            spoilt = neighbours_along(spoilt, site.bonded, HINGE)
            mean = np.where(spoilt[:, None, None], (mean + best) / 2, mean)
            tethers = np.where(spoilt[:, None], SLACKENING * tethers, tethers)
        return context.judge(xyz, self.best.rebuilt)
