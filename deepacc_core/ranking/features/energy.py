"""Rosetta's energy terms, from tmol, of the model as it stands."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...amino_acids import ATOM_NAMES, UNKNOWN
from ...molecule.geometry import peptide_bonds
from ...molecule.protein import Chain

TERMS = {
    "attraction": ("fa_ljatr",),
    "repulsion": ("fa_ljrep",),
    "solvation": ("fa_lk", "lk_ball", "lk_ball_iso", "lk_bridge", "lk_bridge_uncpl"),
    "electrostatics": ("fa_elec",),
    "hydrogen bonding": ("hbond",),
    "covalent strain": ("cart_lengths", "cart_angles", "cart_torsions", "cart_impropers"),
    "backbone torsions": ("rama", "omega"),
    "rotamers": ("dunbrack_rot", "dunbrack_rotdev", "dunbrack_semirot"),
}
NAMES = (*(f"Rosetta {name}" for name in TERMS), "Rosetta total")
UNDIRECTED = ("Rosetta solvation",)  # burying anything costs, so a good fold pays more
WORSE_WHEN_HIGH = tuple(name for name in NAMES if name not in UNDIRECTED)
FEWEST_COMPLETE = 0.8


def features(chain: Chain) -> NDArray[np.float32]:
    """Means over residues. All NaN if too many side chains are missing for energies to compare."""
    import torch

    from ...mechanics.engines.tmol_pose import Pose, library

    counts = (~np.isnan(chain.xyz[..., 0])).sum(1)
    kept = [
        index
        for index, code in enumerate(chain.sequence)
        if code != UNKNOWN and counts[index] == len(ATOM_NAMES[code])
    ]
    if len(kept) < FEWEST_COMPLETE * len(chain):
        return np.full(len(NAMES), np.nan, np.float32)
    xyz = chain.xyz[kept] - chain.xyz[kept, 1].mean(0)
    bonded = np.r_[False, peptide_bonds(xyz), False]
    pose = Pose("".join(chain.sequence[i] for i in kept), xyz, bonded, np.zeros((0, 2), np.int64))
    scorer = library().energy.render_block_pair_scoring_module(pose.stack)
    with torch.no_grad():
        pairs = scorer(pose.stack.coords, sum_terms=False, apply_weights=False)[:, 0].numpy()
    kinds = (kind.name for kind in library().energy.all_score_types())
    by_residue = dict(zip(kinds, (pairs.sum(1) + pairs.sum(2)) / 2, strict=True))
    terms = np.array([sum(by_residue[kind] for kind in parts) for parts in TERMS.values()])
    # asinh keeps one clash from drowning the rest.
    return np.arcsinh(np.vstack([terms, terms.sum(0)]) / 3).mean(1).astype(np.float32)
