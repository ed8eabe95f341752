"""Cutting a large structure down to a training example."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from ...amino_acids import CA
from ...comparison.lddt import beta_lddt, lddt_pairs
from ...molecule.geometry import Floats, length
from .prepared import Labelled

LARGEST_WHOLE, LARGEST_COMPLEX, BALL = 340, 460, 280  # residues
CUT_SHARE = 0.06  # of small models are cut too, so that not only crystals have protein around them
LEAST_WEIGHT = 0.1


def cropped(
    labelled: Labelled, random: np.random.Generator
) -> tuple[Labelled, NDArray[np.bool_], Floats]:
    """The example, which residues it keeps, and how much each one's label can be trusted, 0-1.

    Whole chains are kept if they fit, or else a ball of residues; the rest become surroundings.
    """
    structure, size = labelled.structure, len(labelled.structure)
    alpha, chains = structure.xyz[:, CA], structure.chains
    several = chains[0] != chains[-1]
    largest = LARGEST_COMPLEX if several else LARGEST_WHOLE
    if size <= largest and (size < 80 or random.random() > CUT_SHARE):
        return labelled, np.ones(size, bool), np.ones(size, np.float32)
    centre = _centre(labelled, random)
    order = np.argsort(length(alpha - alpha[centre]))
    nearest_chains = list(dict.fromkeys(chains[order].tolist()))
    fitting = int((np.cumsum(np.bincount(chains)[nearest_chains]) <= largest).sum())
    if size > largest and fitting >= min(len(nearest_chains), 2):
        kept = np.isin(chains, nearest_chains[:fitting])
        trust = np.ones(kept.sum(), np.float32)
    else:
        kept = np.isin(np.arange(size), order[: min(BALL, 3 * size // 4)])
        kept = np.convolve(kept, np.ones(5), "same") > 2  # no crumbs, and no tiny holes
        pairs = lddt_pairs(alpha, 13)
        inside = np.bincount(pairs[:, kept[pairs].all(0)].ravel(), minlength=size)
        share = (inside + 1) / (np.bincount(pairs.ravel(), minlength=size) + 1)
        trust = np.clip((share[kept] - 0.55) / 0.35, LEAST_WEIGHT, 1).astype(np.float32)
    if kept.sum() < 20:
        return labelled, np.ones(size, bool), np.ones(size, np.float32)
    return labelled.take(kept, as_surroundings=True), kept, trust


def _centre(labelled: Labelled, random: np.random.Generator) -> int:
    """A residue where there is most to learn: one that was changed, or one at an interface."""
    structure = labelled.structure
    alpha, odds = structure.xyz[:, CA], np.full(len(structure), 1e-3)
    if labelled.changed.any():
        odds += labelled.changed * np.nan_to_num(1 - beta_lddt(structure.xyz, labelled.truth))
    elif structure.chains[0] != structure.chains[-1]:
        own = structure.chains == structure.chains[random.integers(len(structure))]
        gap = cKDTree(alpha[~own]).query(alpha[own], distance_upper_bound=9)[0]
        odds[own] += np.isfinite(gap)
    return int(random.choice(len(odds), p=odds / odds.sum()))
