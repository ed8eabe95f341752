"""The few conformations of a loop that are worth Rosetta's energy and the network's opinion."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...amino_acids import CA, CB
from ...mechanics.engines import Relaxation, Relaxed, Schedule, load_engine
from ...mechanics.kernels import Array
from ...mechanics.symmetric_atoms import conventionally_named
from ...molecule.geometry import length
from ..side_chains import PACKING_REACH, PACKING_TOLERANCE, repacked, touched_side_chains
from ..site import HINGE, Site, neighbours_along
from ..surroundings import TOUCHING, Mask, atoms_of
from .disulfides import DISULFIDE_GAIN, possible_disulfides, with_disulfides

# Energy per Å² that holds a Cα: in the loop; in a hinge; and in a hinge that was observed.
TETHER, HINGE_TETHER, OBSERVED_TETHER = 0.05, 0.3, 3.0
SAME_ROTAMER = 1.0  # Å


def tidied_start(site: Site, window: range, random: np.random.Generator) -> Array:
    """Return the start (L, 14, 3) with the window's side chains given a chance to move."""
    inside = np.isin(np.arange(len(site.xyz)), window) & site.rebuildable
    potentials = site.potentials(site.xyz[window, CA], PACKING_REACH, PACKING_TOLERANCE)
    return repacked(site.sequence, site.xyz, inside, ~site.guessed, potentials, random)


def relax_finalists(
    site: Site, window: range, starts: Array, schedule: Schedule, engine: str
) -> Iterator[Relaxed]:
    """Minimise chains (n, L, 14, 3) around the window, all with the same atoms free.

    So their energies compare. A gap's cysteines are joined where they can be.
    A side chain that a result has no use for is put back as it was.
    """
    possible = possible_disulfides(site, window)
    bridged, made = zip(*(with_disulfides(xyz, possible) for xyz in starts), strict=True)
    starts, inside = np.array(bridged), np.isin(np.arange(len(site.xyz)), window)
    moving = site.moving & neighbours_along(inside, site.bonded, HINGE)
    needed = [_needed(site, xyz, moving) for xyz in starts]
    tethers = np.zeros(site.xyz.shape[:2])
    observed = site.draft.protein.environment.experimental
    tethers[:, CA] = np.where(inside, TETHER, OBSERVED_TETHER if observed else HINGE_TETHER)
    flexible = np.any(needed, 0)
    job = Relaxation(
        topology=site.topology,
        moving=moving,
        flexible=flexible,
        schedule=schedule,
        tethers=tethers,
        potentials=site.wet().potentials(atoms_of(starts[:, flexible, CA]), 8.0, 0.0),
        bonding=site.bonding,
    )
    results = {}
    for pairs in set(made):
        # Every call is given all the starts, so that it sees the same residues; its own come first.
        order = np.argsort([each != pairs for each in made], kind="stable")
        disulfides = np.array([*site.topology.disulfides, *pairs], np.int64).reshape(-1, 2)
        joined = replace(job, topology=site.topology._replace(disulfides=disulfides))
        results[pairs] = iter(load_engine(engine).relax(joined, list(starts[order])))
    for own, pairs in zip(needed, made, strict=True):
        xyz, energy = next(results[pairs])
        xyz = np.where(own[:, None, None], conventionally_named(site.sequence, xyz, own), site.xyz)
        yield Relaxed(xyz, energy - DISULFIDE_GAIN * len(pairs))


def _needed(site: Site, xyz: Array, moving: Mask) -> Mask:
    """The moving residues, the side chains that touch them, and those that have given way."""
    turned = (length(xyz - site.xyz)[:, CB:] > SAME_ROTAMER).any(1)
    return moving | (site.repackable & (turned | touched_side_chains(xyz, moving, TOUCHING)))
