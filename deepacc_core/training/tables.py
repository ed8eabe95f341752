"""Derive `tables.npz`: python -m deepacc_core.refinement.counting CRYSTALS MODELS -o FILE

Both folders are laid out for training: <target>/native.pdb and <target>/models/*.pdb.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from ..amino_acids import type_indices
from ..comparison import compare
from ..comparison.lddt import distances
from ..mechanics.kernels import Array
from ..mechanics.statistics import count_statistics
from ..molecule.geometry import backbone_torsions
from ..molecule.protein import Chain, beta_carbons
from ..prediction.estogram import BINS, EDGES
from ..refinement.restraints import LONGEST_SPLINE
from ..refinement.tables import (
    DISTANCE_EDGES,
    QUALITY_EDGES,
    SEPARATION_EDGES,
    Tables,
    TorsionStates,
    save_tables,
)
from ..structure import read_protein
from ..support.files import atomic_path
from .contact_energies import fit_contact_energies

TRANS_STATES, CIS_STATES = 60, 3
RESIDUE_TYPES = 21


def circular(torsions: Array) -> Array:
    return np.concatenate([np.cos(torsions), np.sin(torsions)], -1)


def _patch_centres(torsions: Array, count: int, random: np.random.Generator) -> Array:
    # Thinning the crowded cells keeps helices from taking half of the states.
    cells = (torsions[:, :2] // 0.2).astype(int) @ [100, 1]
    _, cell, crowd = np.unique(cells, return_inverse=True, return_counts=True)
    weights = crowd[cell] ** -0.4
    sample = random.choice(torsions, 20_000, p=weights / weights.sum())
    centres, _ = kmeans2(circular(sample), count, 20, minit="++", seed=random)
    return np.arctan2(centres[:, 3:], centres[:, :3])


def count_torsion_states(chains: Sequence[Chain]) -> TorsionStates:
    random = np.random.default_rng(0)
    torsions = np.concatenate([backbone_torsions(chain.xyz) for chain in chains]).astype(float)
    types = type_indices("".join(chain.sequence for chain in chains))
    inner = np.flatnonzero(~np.isnan(torsions).any(1))
    torsions = torsions[inner]
    cis = np.cos(torsions[:, 2]) > 0
    means = np.concatenate(
        [
            _patch_centres(torsions[~cis], TRANS_STATES, random),
            _patch_centres(torsions[cis], CIS_STATES, random),
        ]
    )
    state, count = vq(circular(torsions), circular(means))[0], len(means)
    misses = np.angle(np.exp(1j * (torsions - means[state])))
    spreads = np.array([np.median(np.abs(misses[state == k]), 0) for k in range(count)]) * 1.48
    shares = np.bincount(state, minlength=count) / len(state)
    transitions = np.tile(5 * shares, (count, 1))
    follows = np.diff(inner) == 1
    np.add.at(transitions, (state[:-1][follows], state[1:][follows]), 1)
    emissions = np.full((3, RESIDUE_TYPES, count), 0.01)
    for offset, table in zip((-1, 0, 1), emissions, strict=True):
        np.add.at(table, (types[inner + offset], state), 1)
    emissions /= emissions.sum(1, keepdims=True)
    emissions[:, -1] = 1  # an unknown residue says nothing
    return TorsionStates(means, spreads, transitions / transitions.sum(1, keepdims=True), emissions)


def count_background(pairs: Iterable[tuple[Path, Path]]) -> Array:
    """How often each error occurs in these models, given their references."""
    classes = [len(edges) + 1 for edges in (QUALITY_EDGES, SEPARATION_EDGES, DISTANCE_EDGES)]
    counts = np.ones((*classes, BINS))
    for model_path, reference_path in pairs:
        model = read_protein(model_path)
        comparison = compare(model, reference_path)
        errors, apart = comparison.error_map(), distances(beta_carbons(model.chains[0].xyz))
        first, second = np.nonzero(np.triu(~np.isnan(errors) & (apart < LONGEST_SPLINE), 1))
        cells = (
            np.digitize(second - first, SEPARATION_EDGES),
            np.digitize(apart[first, second], DISTANCE_EDGES),
            np.digitize(errors[first, second], EDGES),
        )
        # Each model counts alike, whatever its size.
        weight = 5000 / max(len(first), 1)
        np.add.at(counts[np.digitize(comparison.global_lddt, QUALITY_EDGES)], cells, weight)
    return counts / counts.sum(-1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crystals", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--every", type=int, default=2, help="read one target in so many")
    args = parser.parse_args()
    crystals = sorted(args.crystals.glob("*/native.pdb"))[:: args.every]
    chains = [read_protein(path).chains[0] for path in crystals]
    pairs = [
        (model, native)
        for native in sorted(args.models.glob("*/native.pdb"))[:: args.every]
        for model in sorted(native.parent.glob("models/*.pdb"))[:1]
    ]
    contacts, _ = fit_contact_energies(chains)
    found = Tables(
        count_torsion_states(chains), count_statistics(chains), count_background(pairs), contacts
    )
    with atomic_path(args.output) as temporary:
        save_tables(found, temporary)
    print(f"{len(chains)} crystal structures and {len(pairs)} models")


if __name__ == "__main__":
    main()
