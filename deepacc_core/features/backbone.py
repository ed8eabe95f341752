"""Features that need the backbone alone: distances, angles and secondary structure.

Each function returns one array over residues (L, n) and one over graph edges (L, 18, n).
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA, C, N, O
from ..molecule.geometry import Floats, backbone_torsions, dihedral, length, unit
from .columns import columns, fade, lookup, on_circle
from .graph import Graph

_DISTANCE_KNOTS = np.array([3.5, 4.5, 5.5, 6.7, 8, 9.5, 11.5], np.float32)
_NEAR_OFFSETS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
_BRIDGING = (0.15, 0.4)  # a hydrogen bond's strength, from which it counts in a bridge, and fully
_Bonds = tuple[NDArray[np.int64], NDArray[np.int64]]


def looseness(graph: Graph) -> Floats:
    """(L, 2): how weakly contacts hold each residue, and how weakly they hold those around it."""
    springs = fade(graph.distance, 5, 10) ** 2
    stiffness = springs.sum(1) + 0.1
    own = 1 / stiffness
    handed_on = graph.weighted_sum(springs, own) / stiffness
    mobility = own + handed_on + graph.weighted_sum(springs, handed_on**2) / stiffness
    return np.column_stack([0.7 * mobility, 0.7 * (mobility + graph.regional(mobility))])


def distance_features(graph: Graph) -> tuple[Floats, Floats]:
    separation = np.abs(graph.position[:, None] - graph.position[graph.partners])
    shells = [fade(graph.distance, radius - 1.5, radius + 1.5) for radius in (6, 8, 11, 15)]
    counts = np.column_stack([shell.sum(1) for shell in shells])
    remote = np.column_stack(
        [(shells[shell] * (separation > gap)).sum(1) for shell in (1, 3) for gap in (4, 12, 30)]
    )
    crowd, around = counts[:, 3], graph.regional(np.column_stack([counts[:, 3], remote[:, 4]]))
    nodes = columns(
        counts / [2, 4, 10, 20] - 2,
        (crowd + around[:, 0]) / 50 - 2,
        np.log1p(remote) / 1.5 - 1,
        np.log(looseness(graph) + 0.02) + 1,
        np.clip(4 * (around[:, 0] - crowd) / (around[:, 0] + 10), -2, 3),
        *(np.exp(-_steps_to_ends(graph) / scale) * 2 for scale in (2, 10)),
        np.log((around[:, 0] + 10) / 62),
        np.log((around[:, 1] + 10) / 45) / -2,
    )
    distance, offset = graph.neighbour_distance[..., None], graph.offset[..., None]
    edges = [
        np.exp(-np.minimum(((distance - _DISTANCE_KNOTS) / 1.2) ** 2, 30)),
        distance / 4 - 2,
        offset == _NEAR_OFFSETS,
        np.log(np.clip(np.abs(offset), 1, 100), dtype=np.float32) / 2 - 1,
        np.sign(offset) * ~graph.across[..., None] / 2,  # chains have no order
    ]
    return nodes, np.concatenate(edges, -1, dtype=np.float32)


def _steps_to_ends(graph: Graph) -> NDArray[np.int64]:
    """(L, 3): residues to the chain's first, to its last, and to the nearest end or break."""
    index = np.arange(graph.size)

    def steps(joined: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        starts = np.flatnonzero(np.r_[True, ~joined, True])
        piece = np.r_[0, np.cumsum(~joined)]
        return index - starts[piece], starts[piece + 1] - 1 - index

    return np.column_stack(
        [*steps(graph.same_chain | graph.bonded), np.minimum(*steps(graph.bonded))]
    )


def angle_features(graph: Graph) -> tuple[Floats, Floats]:
    torsions = backbone_torsions(graph.atoms)
    phi_psi, alpha = torsions[:, :2], graph.atoms[:, CA]
    twist = np.full((graph.size, 1), np.nan, np.float32)
    twist[1:-2, 0] = np.where(
        graph.chains[:-3] == graph.chains[3:],
        dihedral(alpha[:-3], alpha[1:-2], alpha[2:-1], alpha[3:]),
        np.nan,
    )
    crowding = np.stack([_toward_crowd(graph, 7, 13, 2.5), _toward_crowd(graph, 15, 17, 4)], 1)
    nodes = columns(
        on_circle(np.column_stack([torsions, np.roll(torsions[:, 2], 1), twist])),
        on_circle(np.column_stack([2 * phi_psi, 3 * phi_psi, phi_psi.sum(1)])),
        graph.local(crowding).reshape(graph.size, -1),
        length(crowding),
    )
    arms = [graph.atoms[:, slot] - alpha for slot in (N, C)]
    arms += [graph.beta - alpha, graph.atoms[:, O] - graph.atoms[:, C]]
    near_arms = unit(np.stack(arms, 1)).take(graph.neighbours, 0).reshape(graph.size, -1, 3)
    toward = alpha.take(graph.neighbours, 0) - alpha[:, None]
    from_neighbour = np.einsum("lkij,lkj->lki", graph.frames.take(graph.neighbours, 0), -toward)
    edges = [
        np.clip(graph.local(toward) / 5, -4, 4),
        np.clip(from_neighbour / 5, -4, 4),
        graph.local(near_arms).reshape(*toward.shape[:2], -1),
    ]
    return nodes, np.concatenate(edges, -1, dtype=np.float32)


def _toward_crowd(graph: Graph, start: float, end: float, scale: float) -> Floats:
    near = fade(graph.distance, start, end).astype(np.float64)
    beta, count = graph.beta.astype(np.float64), near.sum(1)[:, None]
    toward = graph.weighted_sum(near, beta) - count * beta
    return (toward / (count + 1) / scale).astype(np.float32)


def secondary_structure_features(graph: Graph) -> tuple[Floats, Floats]:
    """Kabsch and Sander's hydrogen bonds, and the turns and bridges that they make.

    The edges' columns are the bond donated, the bond accepted, and the two kinds of bridge.
    """
    nitrogen, carbon, oxygen = (graph.atoms[:, slot] for slot in (N, C, O))
    hydrogen = nitrogen.copy()
    hydrogen[1:] += unit(carbon - oxygen)[:-1] * graph.bonded[:, None]
    near_carbon, near_oxygen = (atoms.take(graph.neighbours, 0) for atoms in (carbon, oxygen))

    def closeness(donor: Floats, acceptors: Floats) -> Floats:
        return 1 / np.maximum(length(donor[:, None] - acceptors), 1.5)

    energy = 27.9 * (
        closeness(nitrogen, near_oxygen) + closeness(hydrogen, near_carbon)
        - closeness(hydrogen, near_oxygen) - closeness(nitrogen, near_carbon)
    )  # fmt: skip
    separation = np.abs(graph.offset)
    donated = np.clip(-energy, 0, 4) / 2 * graph.envelope * (separation > 1)

    # An empty row between chains, so that one's end has no next residue.
    place = np.arange(1, graph.size + 1) + np.r_[0, np.cumsum(~(graph.same_chain | graph.bonded))]
    i, j = np.repeat(place, graph.neighbours.shape[1]), place[graph.neighbours].ravel()
    made, stride = donated.ravel() > 0, place[-1] + 2
    bond = lookup((i * stride + j)[made], donated.ravel()[made])

    def both(first: _Bonds, second: _Bonds) -> Floats:
        """Two bonds, each given as donors and acceptors."""
        weaker = bond(first[0] * stride + first[1])
        some = np.flatnonzero(weaker > _BRIDGING[0])
        weaker[some] = np.minimum(weaker[some], bond(second[0][some] * stride + second[1][some]))
        return 1 - fade(weaker.reshape(donated.shape), *_BRIDGING)

    accepted = bond(j * stride + i).reshape(donated.shape)
    parallel = both((j, i - 1), (i + 1, j)) + both((i, j - 1), (j + 1, i))
    antiparallel = 1 - fade(np.minimum(donated, accepted), *_BRIDGING)
    antiparallel += both((j + 1, i - 1), (i + 1, j - 1))
    bonds = np.stack([donated, accepted], 1)
    bridges = np.stack([parallel, antiparallel], 1) * (graph.envelope * (separation > 2))[:, None]
    kinds = np.stack([separation == 3, separation == 4, separation == 5, separation > 5], 1)
    by_kind = kinds.astype(np.float32) @ bonds.swapaxes(1, 2)
    nodes = columns(bonds.max(2), bridges.sum(2), by_kind.reshape(graph.size, -1))
    return nodes, np.concatenate([bonds, bridges], 1).swapaxes(1, 2).astype(np.float32, "C")
