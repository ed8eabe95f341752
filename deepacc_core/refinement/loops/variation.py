"""New backbones that resemble known ones: the start, a shift of its register, or parents."""

from __future__ import annotations

import math

import numpy as np

from ...amino_acids import CA, CB
from ...mechanics.kernels import Array
from ...mechanics.terms import total
from ...mechanics.torsion_tree import OMEGA, PHI, PSI
from ...molecule.geometry import backbone_torsions
from .loop import Backbones, Loop

GUIDE_WEIGHT = 0.4  # energy per Å²
TRIES = 4  # for each retraced backbone that is kept
FRAGMENT_LENGTHS = [1, 2, 2, 3, 3, 4, 5, 6]
FLIPPED_SHARE, CROSSED_SHARE, NUDGED_SHARE = 0.15, 0.15, 0.15
NUDGE = 0.8  # Å


def retraced(loop: Loop, xyz: Array, shift: int, count: int, random: np.random.Generator) -> Array:
    """Return torsions (count, 3 * residues) with which residue i + shift lies where `xyz` has i.

    With a shift, a few residues at each end are drawn anew to take up the slack.
    """
    size, order, wanted = len(loop.span), np.arange(len(loop.span)), count
    count *= TRIES
    sources = np.clip(loop.span - shift, 0, len(xyz) - 1)
    known, targets = backbone_torsions(xyz)[sources], xyz[sources, :CB]
    slack = random.integers(1, abs(shift) + 3, (2, count, 1)) * (shift != 0)
    # Where residues are left over, they need a place that the old trace does not offer.
    first = loop.before * (slack[0] + (shift != 0)) + max(shift, 0)
    stop = size - loop.after * (slack[1] + (shift != 0)) + min(shift, 0)
    guided = (order >= first) & (order < stop) & ~np.isnan(targets[:, CA, 0])

    drawn = loop.model.draw(count, random)
    usable = guided[..., None] & ~np.isnan(known)
    usable[:, loop.model.prolines, PHI] = False
    usable[:, :-1, OMEGA] &= loop.model.prolines[1:] | ~(np.cos(known[:-1, OMEGA]) > -0.5)
    noise = random.normal(0, 0.1, drawn.shape) * (np.arange(count) > 0)[:, None, None]
    torsions = loop.anchored(np.where(usable, known + noise, drawn).reshape(count, -1))
    guide = loop.guide(np.broadcast_to(targets, (count, *targets.shape)), GUIDE_WEIGHT * guided)
    torsions = loop.bent(torsions, [guide], 60)
    misses = total([guide, *loop.closure(1.0)], loop.coordinates(torsions))[0]
    return torsions[np.argsort(misses + loop.torsion_energies(torsions))[:wanted]]


def offspring(loop: Loop, parents: Backbones, count: int, random: np.random.Generator) -> Array:
    """Return torsions (count, 3 * residues), each a parent's but for one change.

    That is a new fragment, a flipped peptide, another parent's far end, or a nudge of the whole.
    """
    size, order = len(loop.span), np.arange(len(loop.span))
    one, other = random.integers(len(parents.energies), size=(2, count))
    torsions, targets = parents.torsions[one].reshape(count, size, 3), parents.xyz[one]
    shares = np.cumsum([FLIPPED_SHARE, CROSSED_SHARE, NUDGED_SHARE])
    flipped, crossed, nudged, redrawn = np.arange(4)[:, None] == shares.searchsorted(
        random.random(count)
    )
    lengths = np.where(redrawn, random.choice(FRAGMENT_LENGTHS, count), 2)
    first = random.integers(0, np.maximum(size - lengths, 0) + 1)[:, None]
    changed = (order >= first) & (order < first + lengths[:, None])

    fresh = changed & redrawn[:, None]
    torsions[fresh] = loop.model.draw(count, random)[fresh]
    rows, at = np.flatnonzero(flipped), first[flipped, 0]
    torsions[rows, at, PSI] += math.pi
    torsions[rows, at + 1, PHI] += math.pi * ~loop.model.prolines[at + 1]
    theirs = crossed[:, None] & (order > first)
    torsions[theirs] = parents.torsions[other].reshape(torsions.shape)[theirs]
    targets[theirs] = parents.xyz[other][theirs]
    bulge = np.sin(math.pi * order / (size - 1))[:, None, None]
    targets[nudged] += bulge * random.normal(0, NUDGE, (nudged.sum(), 1, 1, 3))

    # The pull fades toward the change, so that its neighbours can make room.
    apart = np.maximum(first - order, order - first - lengths[:, None] + 1)
    weights = GUIDE_WEIGHT * np.where(nudged[:, None], 1, np.clip(apart / 2, 0, 1) ** 2)
    return loop.bent(loop.anchored(torsions.reshape(count, -1)), [loop.guide(targets, weights)], 20)
