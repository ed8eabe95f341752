"""The disulfides that a gap's cysteines may make, with each other or with a free one nearby."""

from __future__ import annotations

import numpy as np

from ...amino_acids import CA, CB, N
from ...mechanics.chemistry import SG
from ...mechanics.kernels import Array
from ...mechanics.restraints import NO_RESTRAINTS, Restraints
from ...molecule.geometry import angle, dihedral, length, unit
from ..site import Site

BETA_DISTANCE, BETA_PLAY, WELL_DEPTH = 3.9, 0.7, 8.0  # Å between the Cβ atoms; energy
PAIRED = BETA_DISTANCE + BETA_PLAY
CHIS, MOST_STRAIN = np.radians(np.arange(0, 360, 15)), 5.0  # the engine relieves that much
DISULFIDE_GAIN = 6.0  # of energy: cysteines that can join nearly always do
LEAST_SEPARATION, SPAN_OF_A_RESIDUE, SPAN_OF_THE_BOND = 3, 2.8, 5.0  # residues; Å
Pair = tuple[int, int]


def possible_disulfides(site: Site, window: range) -> list[Pair]:
    """Return the pairs that the gap's chain could reach to join, the least stretched first.

    A loop that is there already has shown that its cysteines are free.
    """
    if not np.isnan(site.xyz[window, CA]).any():
        return []
    cysteines = np.array([code == "C" for code in site.sequence]) & site.repackable
    cysteines[site.topology.disulfides] = False
    # Two whose side chains the input lacks, and that stand this close, have each other.
    stubs = np.flatnonzero(cysteines & site.guessed)
    cysteines[stubs] = (length(site.xyz[stubs, None, CB] - site.xyz[stubs, CB]) < PAIRED).sum(1) < 2
    anchors = [window.start - 1] * site.has_bond_before(window.start)
    anchors += [window.stop] * site.has_bond_before(window.stop)
    stretches = {}
    for own in (index for index in window if cysteines[index]):
        reach = SPAN_OF_A_RESIDUE * np.abs(np.subtract(anchors, own)) + SPAN_OF_THE_BOND
        for other in np.flatnonzero(cysteines).tolist():
            if other not in window:
                stretch = (length(site.xyz[anchors, CA] - site.xyz[other, CB]) / reach).max()
                stretches[own, other] = stretch if abs(other - own) >= LEAST_SEPARATION else np.inf
            elif other - own >= LEAST_SEPARATION:
                stretches[own, other] = 0.0
    return sorted((pair for pair in stretches if stretches[pair] < 1), key=stretches.__getitem__)


def drawn_together(pair: Pair | None) -> Restraints:
    if pair is None:
        return NO_RESTRAINTS
    wells = np.array([[BETA_DISTANCE, BETA_PLAY, WELL_DEPTH]])
    return NO_RESTRAINTS._replace(well_pairs=np.array([pair]), wells=wells)


def _sulfur_places(residue: Array) -> Array:
    """(n, 3): where a cysteine (14, 3) has its sulfur at each of the `CHIS`."""
    axis = unit(residue[CB] - residue[CA])
    side = unit(np.cross(residue[CA] - residue[N], axis))
    around = np.cos(CHIS)[:, None] * np.cross(side, axis) + np.sin(CHIS)[:, None] * side
    return residue[CB] + 0.74 * axis + 1.65 * around  # 1.81 Å away, at 114°


def _best_bridge(first: Array, second: Array) -> tuple[float, Array]:
    """The least strain of joining two cysteines, in squared deviations; and their sulfurs."""
    one, two = np.broadcast_arrays(_sulfur_places(first)[:, None], _sulfur_places(second))
    betas = np.broadcast_to(first[CB], one.shape), np.broadcast_to(second[CB], one.shape)
    bends = np.stack([angle(betas[0], one, two), angle(betas[1], two, one)])
    eclipsed = 1 + np.cos(3 * CHIS)
    strain = np.square((length(one - two) - 2.05) / 0.4) + eclipsed[:, None] + eclipsed
    strain += np.square((bends - np.radians(104)) / np.radians(20)).sum(0)
    strain += 3 * np.cos(dihedral(betas[0], one, two, betas[1])) ** 2
    best = np.unravel_index(strain.argmin(), strain.shape)
    return float(strain[best]), np.array([one[best], two[best]])


def with_disulfides(xyz: Array, possible: list[Pair]) -> tuple[Array, tuple[Pair, ...]]:
    """Return a conformation (L, 14, 3) with the bonds made that its backbone allows, and those."""
    xyz, made = xyz.copy(), list[Pair]()
    bridges = {pair: _best_bridge(*xyz[list(pair)]) for pair in possible}
    for pair in sorted(bridges, key=lambda pair: bridges[pair][0]):
        strain, sulfurs = bridges[pair]
        if strain < MOST_STRAIN and not np.isin(pair, made).any():
            xyz[list(pair), SG] = sulfurs
            made.append(pair)
    return xyz, tuple(sorted(made))
