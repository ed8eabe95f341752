"""Models and decoys relaxed in Rosetta's energy, as tidy as a wrong model can be made."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...amino_acids import CA
from ...mechanics.engines import Relaxation, Schedule, load_engine
from ...mechanics.restraints import NO_RESTRAINTS
from ...molecule.protein import Chain, Protein
from ...network.registry import DEFAULT_MODEL
from ...refinement.draft import Draft
from ...refinement.efforts import EFFORTS
from ...refinement.judges import Judges
from ...refinement.search.consensus import Consensus
from ...refinement.search.context import Context
from ...refinement.search.pool import Member
from ...refinement.site import make_site
from ...structure import read_protein
from ..data.targets import Target
from .folders import Decoy, with_coordinates

SCHEDULES = Schedule(10, 45), Schedule(8, 15, 25)
KEPT_BACKBONE_SHARE = 0.25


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


def refined(chain: Chain, random: np.random.Generator) -> Chain:
    """The shortest search that refinement can make of a whole chain, whatever it scores."""
    site = make_site(Draft.of(Protein("model", (chain,))), 0, None)
    judges = Judges(DEFAULT_MODEL, None, "tmol", restraints=False)
    context = Context(site, EFFORTS["quick"].chain, judges)
    nothing = np.zeros_like(site.moving)
    xyz = context.relax(site.xyz, site.moving, nothing, NO_RESTRAINTS, random)
    best = Member(xyz, np.zeros(len(xyz)), 0, nothing)
    consensus = Consensus.of(site, best, [site.xyz])
    found = replace(consensus, keep_backbone=random.random() < KEPT_BACKBONE_SHARE)(context, random)
    return with_coordinates(chain, (found or best).xyz)


def tidied_model(
    tidy: Callable[[Chain, np.random.Generator], Chain],
    longest: int,
    target: Target,
    native: Protein,
    random: np.random.Generator,
) -> Decoy | None:
    """One of the target's models of a single chain, `relaxed` or `refined`."""
    if not target.models or target.altered:
        return None
    parent = target.models[random.integers(len(target.models))]
    chains = read_protein(parent).chains
    if len(chains) > 1 or len(chains[0]) > longest:
        return None
    return Decoy(tidy.__name__, (tidy(chains[0], random),), in_place=False, parent=parent)
