"""The mean of the models that resemble the best one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..amino_acids import CA, CB
from ..comparison.superposition import superpose
from ..geometry import length
from ..modelling.kernels import Array
from .site import Mask

S_SCORE_SCALE = 2.0  # Å
SIMILAR = 0.8
MOST_VARIATION = 2.0  # Å


def s_score(first: Array, second: Array) -> float:
    """The likeness, 0 to 1, of two backbones that are already superposed."""
    return float(np.mean(1 / (1 + np.square(length(first - second)[:, :CB] / S_SCORE_SCALE))))


def superposed(xyz: Array, onto: Array, residues: Mask) -> Array:
    """Fitted by the residues' Cα atoms, with little weight on those that disagree."""
    mobile, target = xyz[residues, CA], onto[residues, CA]
    weights = np.ones(len(mobile))
    for _ in range(3):
        rotation, translation = superpose(mobile, target, weights)
        weights = 1 / (1 + np.square(mobile @ rotation.T + translation - target).sum(1))
    return xyz @ rotation.T + translation


def average(best: Array, others: Sequence[Array], moving: Mask) -> Array:
    """Residues that vary by 2 Å or more stay as they are in `best`. The geometry is not sound."""
    # With any residue fixed, the models already share a frame.
    fitted = [superposed(xyz, best, moving) if moving.all() else xyz for xyz in others]
    similar = [xyz for xyz in fitted if s_score(xyz[moving], best[moving]) > SIMILAR]
    stack = np.stack([best, *similar])
    mean = stack.mean(0)
    variation = np.sqrt(np.square(stack[:, :, CA] - mean[:, CA]).sum(-1).mean(0))
    return np.where((variation < MOST_VARIATION)[:, None, None], mean, best)
