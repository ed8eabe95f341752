"""Features of what lies beyond a residue's own unbroken chain."""

from __future__ import annotations

import numpy as np

from ..amino_acids import C, N
from ..molecule.environment import METAL
from ..molecule.geometry import Floats, length
from ..molecule.neighbours import close_pairs
from .columns import columns, fade, totals
from .graph import Graph
from .inputs import FOREIGN_KINDS, FOREIGN_REACH, ForeignAtoms

_SHELLS = ((4.0, 6.0), (7.0, FOREIGN_REACH))
_GAP_KNOTS = np.array([3.0, 5.0, 8.0, 13.0], np.float32)


def surroundings_features(graph: Graph, foreign: ForeignAtoms) -> tuple[Floats, Floats]:
    """Per residue (L, n): foreign atoms, other chains and gaps. Per edge: whether it crosses."""
    atom, residue, distance = close_pairs(foreign.xyz, graph.beta, FOREIGN_REACH)
    cell = residue * FOREIGN_KINDS + foreign.kinds[atom]
    counts = np.stack(
        [totals(cell, fade(distance, *shell), graph.size, FOREIGN_KINDS) for shell in _SHELLS], 1
    )
    counts[..., METAL] *= 6  # one ion holds as much as a small ligand
    pulls = (foreign.xyz[atom] - graph.beta[residue]).T * fade(distance, 4, FOREIGN_REACH)
    toward = np.column_stack([totals(residue, axis, graph.size) for axis in pulls])
    toward /= 20 + length(toward)[:, None] / 2

    across = graph.chains[:, None] != graph.chains[graph.partners]
    partners = np.column_stack(
        [(fade(graph.distance, r - 2, r + 2) * across).sum(1) for r in (7, 11, 15)]
    )
    nodes = columns(
        np.log1p(counts / [[2], [8]]).reshape(graph.size, -1),
        graph.local(toward[:, None])[:, 0],
        np.log1p(partners / [1, 3, 8]),
        _gaps(graph),
    )
    return nodes, graph.across[..., None] * np.float32(2)


def _gaps(graph: Graph) -> Floats:
    """(L, 8): how wide a break after the residue is, then one before it. A tear is narrow."""
    width = length(graph.atoms[1:, N] - graph.atoms[:-1, C])[:, None]
    shares = fade(np.abs(np.log(width / _GAP_KNOTS + 1e-6)), 0, 0.55)
    shares *= 2 * (graph.same_chain & ~graph.bonded)[:, None]
    none = np.zeros((1, len(_GAP_KNOTS)))
    return np.hstack([np.vstack([shares, none]), np.vstack([none, shares])])
