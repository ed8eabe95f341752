"""Two forms of one model side by side, so that a score differs only as far as the truth does."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...features.inputs import UNKNOWN_TYPE, NetworkInput
from .misbuilding import refitted
from .prepared import Labelled

REPACKED_SHARE, BLURS = 0.08, (0.01, 0.3)  # of the models with no parent; Å


def repacked_whole(structure: NetworkInput, random: np.random.Generator) -> NetworkInput:
    """Every side chain packed anew, on a backbone that is a little shaken, and clashes relieved."""
    return refitted(structure, structure.types != UNKNOWN_TYPE, random, blur=random.uniform(*BLURS))


def twin_of(labelled: Labelled, random: np.random.Generator) -> Labelled | None:
    """A decoy's parent; or now and then a single chain's model, repacked."""
    structure = labelled.structure
    if labelled.parent is not None:
        return replace(labelled, structure=replace(structure, xyz=labelled.parent))
    is_model = labelled.resolution is None and not np.isnan(labelled.truth).all()
    if is_model and len(structure.chain_slices) == 1 and random.random() < REPACKED_SHARE:
        return replace(labelled, structure=repacked_whole(structure, random), taught=None)
    return None
