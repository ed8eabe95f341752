"""Models and decoys relaxed in Rosetta's energy, as tidy as a wrong model can be made."""

from __future__ import annotations

import numpy as np

from ...amino_acids import CA
from ...molecule.protein import Chain, Protein
from ...refinement.engines import Relaxation, Schedule, load_engine
from ...refinement.restraints import NO_RESTRAINTS
from ...refinement.whole_structure import WholeStructure
from ...structure import read_protein
from ..data.targets import Target
from .folders import Decoy, with_coordinates

SCHEDULES = Schedule(10, 45), Schedule(8, 15, 25)


def relaxed(chain: Chain, random: np.random.Generator) -> Chain:
    site = WholeStructure(Protein("model", (chain,))).site(0, None)
    xyz, tethers = site.chain.xyz, np.zeros(chain.xyz.shape[:2])
    tethers[:, CA] = 0.02
    job = Relaxation(
        site, xyz, site.moving, site.repackable, NO_RESTRAINTS, xyz, tethers,
        site.moving & (random.random() < 0.5), SCHEDULES[random.integers(len(SCHEDULES))],
        int(random.integers(2**31)),
    )  # fmt: skip
    return with_coordinates(site.chain, load_engine("tmol").relax(job))


def relaxed_model(
    longest: int, target: Target, native: Protein, random: np.random.Generator
) -> Decoy | None:
    """One of the target's models of a single chain, relaxed."""
    if not target.models or target.altered:
        return None
    chains = read_protein(target.models[random.integers(len(target.models))]).chains
    if len(chains) > 1 or len(chains[0]) > longest:
        return None
    return Decoy("relaxed", (relaxed(chains[0], random),), in_place=False)
