"""The mean of the models that resemble the best one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...amino_acids import CA, CB
from ...comparison.superposition import superpose
from ...mechanics.kernels import Array
from ...molecule.geometry import length
from ..surroundings import Mask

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


def average(best: Array, others: Sequence[Array], moving: Mask) -> tuple[Array, Array]:
    """The mean, whose geometry is not sound, and each atom's variance about it.

    A model has little say at a residue where it is over 2 Å from the others. The oxygens are
    compared too, because the mean of a peptide and its flipped form is neither.
    """
    # With any residue fixed, the models already share a frame.
    fitted = [superposed(xyz, best, moving) if moving.all() else xyz for xyz in others]
    similar = [xyz for xyz in fitted if s_score(xyz[moving], best[moving]) > SIMILAR]
    stack, mean = np.stack([best, *similar]).astype(np.float64), best
    for _ in range(3):
        apart = length(stack[:, :, :CB] - mean[:, :CB]).max(2)
        weights = 1 / (1 + (apart / MOST_VARIATION) ** 4)
        weights /= weights.sum(0)
        mean = np.einsum("ml,mlax->lax", weights, stack)
    return mean, np.einsum("ml,mla->la", weights, np.square(stack - mean).sum(-1))
