"""The baseline of the refinement benchmarks: one unguided repeat of tmol's own `fast_relax`."""

from dataclasses import replace

import numpy as np
import torch

from deepacc_core.amino_acids import ATOM_NAMES
from deepacc_core.mechanics.engines.tmol_pose import CPU, PackerPalette, Pose, tmol
from deepacc_core.refinement.draft import Draft
from deepacc_core.refinement.site import make_site


def fast_relax(protein, seed=0):
    """The first chain, relaxed with tmol's default energy, rotamers, schedule and minimiser."""
    site = make_site(Draft.of(protein), 0, None)
    stack = Pose(site.sequence, site.xyz, site.bonded, site.topology.disulfides).stack
    torch.manual_seed(seed)
    stack = tmol.fast_relax(
        stack,
        tmol.beta2016_score_function(CPU),
        PackerPalette(),
        tmol.CartesianMoveMap(),
        tmol.FoldForest.reasonable_fold_forest(stack),
        num_repeats=1,
    )
    xyz, points = np.full_like(site.chain.xyz, np.nan), stack.coords[0].detach().numpy()
    for index, code in enumerate(site.sequence):
        block, first = stack.block_type(0, index), int(stack.block_coord_offset[0, index])
        for slot, name in enumerate(ATOM_NAMES[code]):
            xyz[index, slot] = points[first + block.atom_to_idx[name]]
    return replace(protein, chains=(replace(site.chain, xyz=xyz),))
