"""Real-space correlation between a map and the density that a model's atoms would give."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CB
from ..molecule.density import Density, grid_offsets
from ..molecule.environment import NO_MATES, Mates
from ..molecule.protein import Protein
from .atoms import AtomList, list_atoms

GAUSSIAN_REACH = 2.8  # in widths; an atom's density has fallen to 2% there
ATOMS_AT_ONCE = 1024
LEAST_COVERED = 0.75  # of a group's atoms; with fewer in the map it gets no correlation
_ELECTRONS = {"C": 6, "N": 7, "O": 8, "P": 13, "S": 13}  # heavy atoms are wider too, so less
_OTHER_ELECTRONS = 15


class DensityFit(NamedTuple):
    """Correlations for each residue (L): N, CA, C and O; Cβ and beyond; all atoms.

    NaN where there are no such atoms, they lie outside the map, or they were not asked for.
    """

    backbone: NDArray[np.float32]
    side_chain: NDArray[np.float32]
    whole: NDArray[np.float32]


def mask_radius(width: float) -> float:
    """How far from an atom, in Å, the map is compared: far enough to see its density fall off."""
    return 0.6 + 1.3 * width


def electrons(atoms: AtomList) -> NDArray[np.float32]:
    """Each atom's weight in the calculated density."""
    weights = np.full(len(atoms.xyz), _OTHER_ELECTRONS, np.float32)
    for element, count in _ELECTRONS.items():
        weights[atoms.element == element] = count
    return weights


def density_fit(
    protein: Protein,
    density: Density,
    residues: NDArray[np.bool_] | None = None,
    mates: Mates = NO_MATES,
) -> DensityFit:
    """Each residue's real-space correlation with a map that `match_density` has returned.

    With `residues`, a mask, only those are computed, in a time that follows their number. Every
    atom is given the same width, so a high B-factor cannot excuse a poor fit.
    """
    assert density.atom_width is not None, "the map has not been through match_density"
    atoms, count = list_atoms(protein, mates), len(protein.sequence)
    judged = atoms.own if residues is None else atoms.own & residues[atoms.residue]
    sums = np.zeros((count, 2, 8))
    if judged.any():
        groups = atoms.residue[judged], (atoms.slot[judged] >= CB).astype(np.int64)
        np.add.at(sums, groups, _moments(atoms, judged, density, density.atom_width))
    return DensityFit(*map(_correlation, (sums[:, 0], sums[:, 1], sums.sum(1))))


def _moments(
    atoms: AtomList, judged: NDArray[np.bool_], density: Density, width: float
) -> NDArray[np.float64]:
    """For each judged atom (n, 8): 1; if it is covered, 1 and the sums that a correlation needs."""
    radius, reach = mask_radius(width), GAUSSIAN_REACH * width
    xyz = atoms.xyz[judged]
    covered = density.covers(xyz)
    moments = np.zeros((len(xyz), 8))
    moments[:, 0], moments[:, 1] = 1, covered
    if not covered.any():
        return moments
    xyz = xyz[covered]
    box = _thinned(density, width).around(xyz, radius + 2 * reach + 2 * width)

    near = _clear_of_edges(box, atoms.xyz, reach)

    observed = box.values.ravel()
    calculated, weights = np.zeros(observed.size, np.float32), electrons(atoms)[near]
    for rows, points, squares in _grid_points(box, atoms.xyz[near], reach):
        gaussians = weights[rows, None] * np.exp(squares * np.float32(-0.5 / width**2))
        np.add.at(calculated, points.ravel(), gaussians.ravel())
    for rows, points, squares in _grid_points(box, xyz, radius):
        # Soft-edged, so that the result does not jump as an atom moves across the grid.
        mask = np.clip((radius**2 - squares) / (0.4 * radius**2), 0, 1)
        x, y = observed[points], calculated[points]
        terms = [mask, mask * x, mask * y, mask * x * x, mask * y * y, mask * x * y]
        moments[np.flatnonzero(covered)[rows], 2:] = np.stack([term.sum(1) for term in terms], 1)
    return moments


def _thinned(density: Density, width: float) -> Density:
    """An oversampled map with every n-th point, which keeps the work for each atom constant."""
    wanted = np.maximum(1.1 * width // np.linalg.norm(density.steps, axis=1), 1).astype(int)
    strides = [
        next(n for n in range(most, 0, -1) if not density.periodic or size % n == 0)
        for most, size in zip(wanted, density.values.shape, strict=True)
    ]
    values = density.values[:: strides[0], :: strides[1], :: strides[2]]
    return replace(density, values=values, steps=density.steps * np.array(strides)[:, None])


def _clear_of_edges(box: Density, xyz: NDArray[np.float32], reach: float) -> NDArray[np.bool_]:
    at, margin = box.grid_coordinates(xyz).round(), box.grid_reach(reach)
    return ((at >= margin) & (at < np.array(box.values.shape) - margin)).all(1)


def _grid_points(
    box: Density, xyz: NDArray[np.float32], reach: float
) -> Iterator[tuple[slice, NDArray[np.int64], NDArray[np.float32]]]:
    """For some atoms at a time: their rows; flat indices of the points about each; distances²."""
    offsets = grid_offsets(box, reach)
    _, rows, columns = box.values.shape
    strides = np.array([rows * columns, columns, 1])
    vectors = (offsets @ box.steps).astype(np.float32)
    for start in range(0, len(xyz), ATOMS_AT_ONCE):
        part = slice(start, start + ATOMS_AT_ONCE)
        at = box.grid_coordinates(xyz[part])
        nearest = at.round()
        miss = ((nearest - at) @ box.steps).astype(np.float32)
        squares = 2 * miss @ vectors.T + (vectors**2).sum(1) + (miss**2).sum(1)[:, None]
        yield part, (nearest.astype(np.int64) @ strides)[:, None] + offsets @ strides, squares


def _correlation(sums: NDArray[np.float64]) -> NDArray[np.float32]:
    atoms, covered, n, x, y, xx, yy, xy = sums.T
    spreads = np.maximum((n * xx - x * x) * (n * yy - y * y), 1e-12)
    correlation = np.clip((n * xy - x * y) / np.sqrt(spreads), -1, 1)
    judged = (covered > 0) & (covered >= LEAST_COVERED * atoms)
    return np.where(judged, correlation, np.nan).astype(np.float32)
