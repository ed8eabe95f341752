"""Asking the corrector network where a model's atoms should be."""

from __future__ import annotations

import numpy as np

from ...amino_acids import CA
from ...mechanics.kernels import Array
from ...network.corrector import predicted_moves
from ...prediction.regions import smoothed
from ..site import Site
from .averaging import superposed

DAMPING = 0.8  # whole moves gain little more in a poor model, and unsettle a good one


def corrected(site: Site, xyz: Array) -> Array:
    """Return the best guess (L, 14, 3) at each moving atom's true place, in poor geometry."""
    return xyz + DAMPING * _trust(site)[:, None, None] * predicted_moves(site.sequence, xyz)


def unshrunk(site: Site, xyz: Array) -> Array:
    """Return `xyz` with its residues spread out again to the size that the start has.

    A guess that hedges, and a mean, both draw a chain together. Residues that have moved far, such
    as a tail that has found its place, have little say in the size.
    """
    start = superposed(site.xyz, xyz, site.moving)[:, CA]
    weights = 1 / (1 + np.square(start - xyz[:, CA]).sum(1) / 25)
    old, new = (points - np.average(points, 0, weights) for points in (start, xyz[:, CA]))
    scale = np.sqrt(weights @ np.square(old).sum(1) / (weights @ np.square(new).sum(1)))
    return xyz + ((scale - 1) * new * _trust(site)[:, None])[:, None]


def _trust(site: Site) -> Array:
    """The corrector sees one chain: it would close a ligand's pocket, and ignore a map."""
    bound = site.bound
    trust = site.moving * np.where(bound, 0, 1 - smoothed(bound.astype(np.float32)))
    return trust * (site.draft.density is None)
