"""What the moves of one search share: how a model is restrained, relaxed and judged."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...amino_acids import CA
from ...mechanics.engines import Relaxation, load_engine
from ...mechanics.kernels import Array
from ...mechanics.restraints import NO_RESTRAINTS, Restraints
from ...mechanics.symmetric_atoms import conventionally_named
from ...prediction import ChainPrediction
from ..efforts import ChainEffort
from ..faults import find_faults
from ..judges import Judges
from ..restraints import RestraintSet, make_restraints
from ..side_chains import PACKING_REACH, touched_side_chains
from ..site import Site
from ..surroundings import TOUCHING, Mask
from .correction import corrected
from .pool import CLASH_PENALTY, SELECTION_DRIFT_PENALTY, WHOLE_DRIFT_PENALTY, Member, difference

# Energy per Å² that holds a Cα: in general, and to where the corrector puts it.
TETHER, CORRECTED_TETHER = 0.05, 0.3
FAMILIAR_SHARE = 0.3  # of a whole chain's relaxations favour its present rotamers
FIT_WEIGHT = 2.0  # lDDT for each unit of correlation with a map


@dataclass(frozen=True, eq=False)
class Context:
    """What every task of one search is sent."""

    site: Site
    effort: ChainEffort
    judges: Judges

    def scores(self, xyz: Array) -> Array:
        """Each residue's predicted lDDT (L)."""
        return self.judges.scores(self.site, xyz, np.ones(len(xyz), bool))

    def estogram(self, xyz: Array) -> ChainPrediction | None:
        """A prediction with its maps, if restraints are to be made of them."""
        return self.judges.chain_prediction(self.site, xyz) if self.judges.restraints else None

    def drift(self, xyz: Array, residues: Mask) -> float:
        """The penalty for leaving the start: the network overrates what it was used to choose."""
        weight = WHOLE_DRIFT_PENALTY if self.site.selected is None else SELECTION_DRIFT_PENALTY
        return weight * difference(xyz, self.site.xyz, residues)

    def judge(self, xyz: Array, rebuilt: Mask) -> Member | None:
        """A new model with its fresh prediction; None if its geometry is worse than the start's."""
        site = self.site
        if not np.isfinite(xyz[~np.isnan(site.xyz)]).all():
            return None
        faults = find_faults(site, xyz)
        if faults.worse_than(find_faults(site, site.xyz)):
            return None
        lddt = self.scores(xyz)
        merit = lddt[site.moving].mean() - self.drift(xyz, site.moving)
        merit += FIT_WEIGHT * (self.judges.fit(site, xyz, site.moving) or 0)
        return Member(xyz, lddt, float(merit - CLASH_PENALTY * faults.clashes), rebuilt)

    def restrain(
        self,
        xyz: Array,
        prediction: ChainPrediction | None,
        strictness: RestraintSet,
        rebuilt: Mask,
        splines: bool,
    ) -> Restraints:
        if prediction is None:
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
        tethers, targets, familiar = np.zeros(xyz.shape[:2]), None, np.ones_like(moving)
        tethers[:, CA] = TETHER
        if site.selected is None:  # unheld, a wrong model swells and drifts
            targets = corrected(site, xyz)
            tethers[~replaced, CA] = CORRECTED_TETHER
            familiar = site.bound | ~moving | (random.random() < FAMILIAR_SHARE)
        return self.run_engine(
            xyz,
            random,
            moving=moving,
            flexible=moving | (site.repackable & touched_side_chains(xyz, moving, TOUCHING)),
            schedule=self.effort.schedule,
            tethers=tethers,
            targets=targets,
            familiar=familiar,
            restraints=restraints.where(moving),
        )

    def run_engine(self, xyz: Array, random: np.random.Generator, **settings: Any) -> Array:
        """Return `xyz` relaxed in its surroundings. The settings are a `Relaxation`'s."""
        site, flexible = self.site, settings["flexible"]
        potentials = site.wet().potentials(xyz[flexible, CA], PACKING_REACH, 0.0)
        seed = int(random.integers(2**31))
        job = Relaxation(
            topology=site.topology,
            potentials=potentials,
            bonding=site.bonding,
            seed=seed,
            **settings,
        )
        (relaxed,) = load_engine(self.judges.engine).relax(job, [xyz.astype(float)])
        return conventionally_named(site.sequence, relaxed.xyz, flexible)
