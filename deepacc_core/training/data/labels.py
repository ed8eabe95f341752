"""What a network should say about an example."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ...comparison.lddt import beta_points, point_lddt
from ...features.columns import Arrays
from ...mechanics.symmetric_atoms import named_as
from ...molecule.geometry import Floats
from .prepared import Labelled

COARSEST = 3.3  # Å; past it a structure is less sure, but its well-ordered parts are not wrong
SHARED_ERROR = 0.5  # a replicate's difference already holds the rest of a structure's error
CHANGED_WEIGHT = 3.0
DOUBTFUL, ORDERED = (0.55, 0.75), 1.3  # lDDT; B-factor, over the chain's median
PLDDT_EXCESS = 0.02  # of a predictor's Cα lDDT over the Cβ lDDT


def residue_labels(labelled: Labelled, trust: Floats, random: np.random.Generator | None) -> Arrays:
    """Arrays over residues, NaN where unknown. Without `random`, the truth is taken as exact."""
    structure = labelled.structure
    points, truth = beta_points(structure.xyz, labelled.truth)
    flexibility = np.log(labelled.b_factors)
    for part in structure.chain_slices:
        flexibility[part] -= np.median(flexibility[part])
    if labelled.resolution is not None and random is not None:
        errors = _coordinate_errors(points, flexibility, labelled.resolution, random)
        if labelled.repeated is not None:
            errors[labelled.repeated] *= SHARED_ERROR
        truth = truth + errors
    known = not np.isnan(truth).all()
    lddt = point_lddt(points, truth) if known else structure.confidence - PLDDT_EXCESS
    emphasis = np.ones_like(lddt)
    if labelled.resolution is not None:
        emphasis = _emphasis(lddt, flexibility)
    return {
        "model_points": points,
        "true_points": truth,
        "lddt": lddt,
        "weight": trust * np.where(labelled.changed, np.float32(CHANGED_WEIGHT), emphasis),
        "log_b_factor": np.where(labelled.changed, np.nan, flexibility),
        "experimental": np.full(len(lddt), labelled.resolution is not None),
        "plddt": structure.confidence,
        "taught": np.full_like(lddt, np.nan) if labelled.taught is None else labelled.taught,
    }


def _emphasis(lddt: Floats, flexibility: Floats) -> Floats:
    """An experimental structure's wrong residues are rare, and are those that a user must hear of.

    A well-ordered residue that lies elsewhere in a replicate is more likely right in both.
    """
    weights = np.interp(np.nan_to_num(lddt, nan=1), DOUBTFUL, [CHANGED_WEIGHT, 1])
    return np.where(flexibility < np.log(ORDERED), 1, weights).astype(np.float32)


def atom_labels(xyz: Floats, truth: Floats, sequence: str) -> Arrays:
    """The model's `atoms` (n, 3) and the `true_atoms`, whose equal atoms are named as its own."""
    present = ~np.isnan(xyz[..., 0])
    return {
        "atoms": xyz[present],
        "true_atoms": named_as(sequence, truth, xyz)[present],
        "atom_counts": present.sum(1),
    }


def _coordinate_errors(
    points: Floats, flexibility: Floats, resolution: float, random: np.random.Generator
) -> Floats:
    """How far (L, 3) an experimental structure's Cβ atoms might be from their true places.

    Trained as exact, crystal structures teach the network only to recognise crystallography.
    The error grows with resolution, and with the B-factor or, failing that, with exposure.
    """
    if np.isnan(flexibility).any():
        burial = cKDTree(points).query_ball_point(points, 10, return_length=True)
        flexibility = np.where(np.isnan(flexibility), np.log(17 / (burial + 1)), flexibility)
    spread = 0.05 * min(resolution, COARSEST) ** 2 * np.exp(0.9 * flexibility).clip(0.6, 4)
    return (spread[:, None] * random.standard_normal(points.shape)).astype(np.float32)
