"""What the moves of one search share: how a model is restrained, relaxed and judged."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..amino_acids import CA, CB
from ..mechanics.kernels import Array
from ..network.predictor import load_predictor
from ..prediction import ChainPrediction
from .correcting import corrected
from .efforts import Effort
from .engines import Relaxation, load_engine
from .faults import find_faults
from .pool import (
    CLASH_PENALTY,
    ENERGY_WEIGHT,
    SELECTION_DRIFT_PENALTY,
    WHOLE_DRIFT_PENALTY,
    Member,
    difference,
)
from .restraints import NO_RESTRAINTS, Restraints, RestraintSet, make_restraints
from .side_chains import conventionally_named
from .site import TOUCHING, Mask, Site, atoms_of, nearest_distances

# Energy per Å² that holds a Cα: in general, to where the corrector puts it, and beside an obstacle.
TETHER, CORRECTED_TETHER, INTERFACE_TETHER = 0.05, 0.3, 1.0
FAMILIAR_SHARE = 0.3  # of a whole chain's relaxations favour its present rotamers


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
        tethers, targets = np.zeros(xyz.shape[:2]), xyz
        tethers[:, CA] = np.where(site.bound & ~replaced, INTERFACE_TETHER, TETHER)
        familiar = ~replaced
        if site.selected is None:  # unheld, a wrong model swells and drifts
            targets = corrected(site, xyz)
            tethers[~replaced & ~site.bound, CA] = CORRECTED_TETHER
            familiar &= site.bound | ~moving | (random.random() < FAMILIAR_SHARE)
        job = Relaxation(
            site, xyz, moving, flexible, restraints.where(moving), targets, tethers, familiar,
            self.effort.schedule, int(random.integers(2**31)),
        )  # fmt: skip
        return self.run_engine(job)

    def run_engine(self, job: Relaxation) -> Array:
        return conventionally_named(
            self.site.sequence, load_engine(self.engine).relax(job), job.flexible
        )
