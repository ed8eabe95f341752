"""Asking the corrector where a model's atoms should be."""

from __future__ import annotations

import numpy as np

from ..mechanics.kernels import Array
from ..network.corrector import load_correctors, mean_moves
from ..network.features import as_tensors, chain_arrays
from ..network.registry import shipped_weights
from ..prediction.regions import smoothed
from .site import Site


def corrected(site: Site, xyz: Array) -> Array:
    """The best guess at each moving atom's true place. Its geometry is not sound."""
    correctors = load_correctors(shipped_weights("corrector"))
    features = as_tensors(chain_arrays(site.chain.sequence, xyz.astype(np.float32)))
    moves = np.zeros(xyz.shape)
    moves[~np.isnan(xyz[..., 0])] = mean_moves(correctors, features).numpy()
    # It sees one chain, and would close the pockets of ligands and the faces of other chains.
    trust = site.moving * np.where(site.bound, 0, 1 - smoothed(site.bound.astype(float)))
    return xyz + trust[:, None, None] * moves
