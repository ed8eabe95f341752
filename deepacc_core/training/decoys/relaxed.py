"""Models and decoys relaxed in Rosetta's energy, as tidy as a wrong model can be made."""

from __future__ import annotations

import numpy as np

from ...amino_acids import CA
from ...mechanics.engines import Relaxation, Schedule, load_engine
from ...molecule.protein import Chain, Protein
from ...refinement.draft import Draft
from ...refinement.site import make_site
from ...structure import read_protein
from ..data.targets import Target
from .folders import Decoy, with_coordinates

SCHEDULES = Schedule(10, 45), Schedule(8, 15, 25)


def relaxed(chain: Chain, random: np.random.Generator) -> Chain:
    site = make_site(Draft.of(Protein("model", (chain,))), 0, None)
    tethers = np.zeros(chain.xyz.shape[:2])
    tethers[:, CA] = 0.02
    job = Relaxation(
        topology=site.topology,
        moving=site.moving,
        flexible=site.repackable,
        tethers=tethers,
        familiar=site.moving & (random.random() < 0.5),
        schedule=SCHEDULES[random.integers(len(SCHEDULES))],
        seed=int(random.integers(2**31)),
    )
    (found,) = load_engine("tmol").relax(job, [site.xyz])
    return with_coordinates(chain, found.xyz)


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
