"""Grids that tell a rebuilt residue, in one look-up, how near and how crowded the rest is."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..mechanics.kernels import Array, Vector, compiled

SPACING = 0.8  # Å
FAR = 4.0  # distances are capped here
CROWD_RADIUS = 9.0


class Space(NamedTuple):
    origin: Array
    distance: Array  # to the nearest atom
    crowd: Array  # a smooth count of the Cβ atoms around
    to_donor: Array  # the distance to the nearest amide hydrogen that has no partner
    to_acceptor: Array  # likewise, carbonyl oxygen


@compiled
def _stamp(grid: Array, centres: Array, radius: float, counting: bool) -> None:
    """Write each centre, given in grid steps, into the points within `radius` Å of it."""
    steps = radius / SPACING
    for row in range(len(centres)):
        x, y, z = centres[row, 0], centres[row, 1], centres[row, 2]
        for i in range(max(math.ceil(x - steps), 0), min(int(x + steps) + 1, grid.shape[0])):
            for j in range(max(math.ceil(y - steps), 0), min(int(y + steps) + 1, grid.shape[1])):
                for k in range(
                    max(math.ceil(z - steps), 0), min(int(z + steps) + 1, grid.shape[2])
                ):
                    squared = (i - x) ** 2 + (j - y) ** 2 + (k - z) ** 2
                    if counting:
                        grid[i, j, k] += min(max(2 - 2 * squared / steps**2, 0), 1)
                    else:
                        grid[i, j, k] = min(grid[i, j, k], SPACING * math.sqrt(squared))


def map_space(
    centres: Array, reach: float, atoms: Array, betas: Array, donors: Array, acceptors: Array
) -> Space:
    """Map the box within reach of the centres, as far as any atom makes itself felt."""
    everything = np.concatenate([atoms, centres])
    low = np.maximum(centres.min(0) - reach, everything.min(0) - CROWD_RADIUS)
    high = np.minimum(centres.max(0) + reach, everything.max(0) + CROWD_RADIUS)
    shape = tuple(((high - low) / SPACING).astype(int) + 2)
    grids = []
    for points in (atoms, betas, donors, acceptors):
        counting = points is betas
        grids.append(np.full(shape, 0 if counting else FAR, np.float32))
        _stamp(grids[-1], (points - low) / SPACING, CROWD_RADIUS if counting else FAR, counting)
    return Space(low, *grids)


@compiled
def _cell(coordinate: float, origin: float, size: int) -> tuple[int, float]:
    position = min(max((coordinate - origin) / SPACING, 0.0), size - 1.001)
    return int(position), position - int(position)


@compiled
def look_up(origin: Array, grid: Array, x: Array, atom: int) -> tuple[float, Vector]:
    """The grid's value at an atom, and its gradient, by trilinear interpolation."""
    i, u = _cell(x[atom, 0], origin[0], grid.shape[0])
    j, v = _cell(x[atom, 1], origin[1], grid.shape[1])
    k, w = _cell(x[atom, 2], origin[2], grid.shape[2])
    value = by_x = by_y = by_z = 0.0
    for a, weight_x in ((0, 1 - u), (1, u)):
        for b, weight_y in ((0, 1 - v), (1, v)):
            low, rise = grid[i + a, j + b, k], grid[i + a, j + b, k + 1] - grid[i + a, j + b, k]
            edge = low + w * rise
            value += weight_x * weight_y * edge
            by_x += (2 * a - 1) * weight_y * edge
            by_y += (2 * b - 1) * weight_x * edge
            by_z += weight_x * weight_y * rise
    return value, (by_x / SPACING, by_y / SPACING, by_z / SPACING)
