"""Showing an example in the forms that users' files take, whether it is right or wrong."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...amino_acids import ALPHABET, CA, C, O
from ...features.inputs import (
    OTHER_PROTEIN,
    UNKNOWN_TYPE,
    NetworkInput,
    strip_side_chains,
)
from ...refinement.surroundings import atoms_of, nearest_distances
from .prepared import Labelled

# Shares of the examples.
NO_MATES, NO_LIGANDS, ONE_CHAIN, NO_DISORDER, CLEARED = 0.45, 0.3, 0.15, 0.3, 0.6
BACKBONE, STUBS, NO_SEQUENCE, SOME_STUBS = 0.07, 0.025, 0.015, 0.05
WITH_CONFIDENCE = 0.45
DISORDERED = 0.5  # pLDDT
SHAKES, ATOM_SHAKE = (0.1, 0.5), 0.1  # Å along each axis: of stretches; of single atoms


def with_parts_removed(labelled: Labelled, random: np.random.Generator) -> Labelled:
    """Surroundings come and go at random: only experimental structures have any to begin with."""
    structure = labelled.structure
    protein = structure.foreign.kinds == OTHER_PROTEIN
    kept = np.where(protein, random.random() > NO_MATES, random.random() > NO_LIGANDS)
    labelled = replace(labelled, structure=replace(structure, foreign=structure.foreign.take(kept)))
    if labelled.changed.any() and kept.any() and random.random() < CLEARED:
        labelled = without_clashing_surroundings(labelled)

    if labelled.resolution is not None and random.random() < ONE_CHAIN:
        residues = np.flatnonzero(labelled.changed) if labelled.changed.any() else len(structure)
        rows = structure.chains == structure.chains[random.choice(residues)]
    elif np.isnan(labelled.truth).all() and random.random() < NO_DISORDER:
        rows = structure.confidence >= DISORDERED
    else:
        return labelled
    return labelled.take(rows) if rows.sum() >= 30 else labelled


def without_clashing_surroundings(labelled: Labelled) -> Labelled:
    """What the changed residues were built without regard to would give them away."""
    structure = labelled.structure
    changed = atoms_of(structure.xyz[labelled.changed])
    clear = np.isinf(nearest_distances(structure.foreign.xyz, changed, 3))
    return replace(labelled, structure=replace(structure, foreign=structure.foreign.take(clear)))


def as_users_have_it(
    structure: NetworkInput, random: np.random.Generator, stripped: bool = True
) -> NetworkInput:
    """Now and then a bare backbone, stub side chains or no sequence; mostly with no confidence."""
    if random.random() > WITH_CONFIDENCE:
        structure = without_confidence(structure)
    if not stripped:
        return structure
    form = np.searchsorted(np.cumsum([BACKBONE, STUBS, NO_SEQUENCE, SOME_STUBS]), random.random())
    everything = np.ones(len(structure), bool)
    if form < 2:
        return replace(
            structure, xyz=strip_side_chains(structure.xyz, everything, keep_cb=form == 1)
        )
    if form == 2:
        xyz = strip_side_chains(structure.xyz, everything, keep_cb=random.random() < 0.5)
        return replace(structure, xyz=xyz, types=np.full(len(structure), UNKNOWN_TYPE))
    if form == 3:  # crystallographers cut back the long side chains that they cannot see
        long = np.isin(structure.types, [ALPHABET.index(code) for code in "EKQR"])
        stubs = random.random(len(structure)) < random.uniform(0.05, 0.5) * np.where(long, 1, 0.25)
        return replace(structure, xyz=strip_side_chains(structure.xyz, stubs, keep_cb=True))
    return structure


def shaken(structure: NetworkInput, random: np.random.Generator) -> NetworkInput:
    """The backbone as a poor map gives it.

    An exact one bears the imprint of the sequence that it was refined with, right or wrong.
    """
    xyz, size, spread = structure.xyz, len(structure), random.uniform(*SHAKES)
    wander = gaussian_filter1d(random.normal(0, 2.65 * spread, (3 * size, 3)), 2, 0)
    wander = wander.reshape(size, 3, 3)  # N, Cα and C, along the chain
    moves = wander[:, CA, None] + np.zeros_like(xyz)
    moves[:, :O], moves[:, O] = wander, wander[:, C] + random.normal(0, 0.6 * spread, (size, 3))
    moves += random.normal(0, ATOM_SHAKE, xyz.shape)
    return replace(structure, xyz=(xyz + moves).astype(np.float32))


def without_confidence(structure: NetworkInput) -> NetworkInput:
    return replace(structure, confidence=np.full(len(structure), np.nan, np.float32))
