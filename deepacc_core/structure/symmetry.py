"""The copies of a structure that its crystal packs around it."""

from __future__ import annotations

import gemmi
import numpy as np
from numpy.typing import NDArray

from ..molecule.environment import LOOSEST_CRYSTAL, NO_MATES, Crystal, Mates
from ..molecule.geometry import Floats
from ..molecule.neighbours import close_pairs, concatenated_ranges
from ..molecule.protein import Protein

Indices = NDArray[np.int64]

CONTACT, CLASH, SAME_ATOM = 4.0, 2.3, 0.3  # Å
_DENSEST = 15.0  # Å^3 a heavy atom; a crystal without solvent has about 17
_LONGEST_LOOP = 16  # residues that may be wrong without casting doubt on the cell
_MOST_CLASHING = 0.1  # of the other residues that touch a mate
_FEWEST_TOUCHING = 3
_VOXEL = 1.5  # Å
_MOST_VOXELS, _MOST_IMAGES = 2**24, 2**25


def symmetry_mates(protein: Protein, reach: float) -> Mates:
    """Return the heavy atoms of other copies, ligands too, within `reach` Å of the protein.

    Some that lie up to 5 Å further come with them. There are none unless the copies pack: that
    rules out a dummy cell, a simulation box, and coordinates that have left the cell's frame with
    no `Crystal.motion` to say how. One loop that bumps into a mate does not count against it.
    """
    crystal = protein.environment.crystal
    if crystal is None or not len(operations := _operations(crystal)):
        return NO_MATES
    xyz, foreign = protein.xyz, protein.environment.xyz
    residue, slot = np.nonzero(~np.isnan(xyz[..., 0]))
    own = len(residue)
    motion = np.eye(4) if crystal.motion is None else np.asarray(crystal.motion, float)
    points = (np.concatenate([xyz[residue, slot], foreign]) - motion[:3, 3]) @ motion[:3, :3]
    residue = np.append(residue, np.full(len(foreign), -1))
    slot = np.append(slot, np.arange(len(foreign)))

    room = np.linalg.det(crystal.axes) / len(operations) / len(points)
    # An assembly's chains may themselves be symmetry copies.
    if room < _DENSEST / len(protein.chains):
        return NO_MATES
    if len(operations) == 1 and room > LOOSEST_CRYSTAL:
        return NO_MATES
    reach = max(reach, CONTACT)
    images, source = _images(points, points[:own], crystal, operations, reach)
    gaps = _least_distances(points[:own], images, reach)
    near = gaps < reach
    images, source, gaps = images[near], source[near], gaps[near]

    touching = np.flatnonzero(gaps < CONTACT)
    rows, atoms, apart = close_pairs(images[touching], points, CONTACT)
    rows = touching[rows]
    # The file may hold a copy already: an assembly's second chain, or an ion on an axis.
    repeated = np.zeros(len(images), bool)
    repeated[rows[apart < SAME_ATOM]] = True
    counted = ~repeated[rows] & (atoms < own) & (source[rows] < own)
    pairs = np.stack([residue[atoms], residue[source[rows]]])[:, counted]
    if not _packs(pairs, apart[counted] < CLASH):
        return NO_MATES
    if repeated.any():
        later, earlier, _ = close_pairs(images, images, SAME_ATOM)
        repeated[later[later > earlier]] = True
    placed = images[~repeated] @ motion[:3, :3].T + motion[:3, 3]
    return Mates(placed.astype(np.float32), residue[source[~repeated]], slot[source[~repeated]])


def _operations(crystal: Crystal) -> Floats:
    """The space group as (n, 4, 4) on fractional coordinates, the identity first; or none."""
    if crystal.is_placeholder or not crystal.space_group.strip():
        return np.zeros((0, 4, 4))
    group = gemmi.find_spacegroup_by_name(crystal.space_group, crystal.cell[3], crystal.cell[5])
    cell, slack = gemmi.UnitCell(*crystal.cell), 0.01 * max(crystal.cell[:3]) ** 2  # Å^2
    if group is None or not cell.is_compatible_with_spacegroup(group, slack):
        return np.zeros((0, 4, 4))
    return np.array([operation.float_seitz() for operation in group.operations()])


def _images(
    points: Floats, centre: Floats, crystal: Crystal, operations: Floats, reach: float
) -> tuple[Floats, Indices]:
    """The copies of `points` in a box that holds `centre` and `reach` more, and their rows."""
    to_fractions = np.linalg.inv(crystal.axes)
    margin = reach * np.linalg.norm(to_fractions, axis=0)
    fractions, inside = (to_fractions.T @ each.T for each in (points, centre))
    low, high = inside.min(1) - margin, inside.max(1) + margin
    if np.prod(high - low) * len(operations) * len(points) > _MOST_IMAGES:
        return np.zeros((0, 3)), np.zeros(0, np.int64)
    images, sources = [], []
    for number, operation in enumerate(operations):
        copy = operation[:3, :3] @ fractions + operation[:3, 3:]
        first = np.ceil(low[:, None] - copy).astype(np.int64)
        counts = np.floor(high[:, None] - copy).astype(np.int64) - first + 1
        rows, shifts = np.arange(len(points)), np.zeros((0, len(points)), np.int64)
        for axis in range(3):
            times = counts[axis, rows]
            shift = concatenated_ranges(first[axis, rows], times)
            rows, shifts = np.repeat(rows, times), np.vstack([np.repeat(shifts, times, 1), shift])
        if number == 0:
            rows, shifts = rows[shifts.any(0)], shifts[:, shifts.any(0)]
        images.append(crystal.axes.T @ (copy.take(rows, 1) + shifts))
        sources.append(rows)
    return np.concatenate(images, 1).T, np.concatenate(sources)


def _least_distances(atoms: Floats, points: Floats, reach: float) -> Floats:
    """For each point, a lower bound in Å on its distance from `atoms`, good up to `reach`."""
    low, high = atoms.min(0) - reach, atoms.max(0) + reach
    voxel = max(_VOXEL, np.cbrt(np.prod(high - low) / _MOST_VOXELS), reach / 10)
    steps = int(reach / voxel) + 1
    far = steps**2
    # A rim of empty voxels stands for everything outside.
    low -= 2 * voxel
    shape = ((high - low) / voxel).astype(np.int64) + 3
    squares = np.full(shape, far, np.uint8)
    squares[tuple(((atoms - low) / voxel).astype(np.int64).T)] = 0
    for _ in range(3):  # a distance transform, one axis at a time
        before = squares.copy()
        for step in range(1, steps + 1):
            further = before + np.uint8((step - 1) ** 2)
            np.minimum(squares[step:], further[:-step], out=squares[step:])
            np.minimum(squares[:-step], further[step:], out=squares[:-step])
        squares = np.ascontiguousarray(squares.transpose(1, 2, 0))
    voxels = ((points.T - low[:, None]) / voxel).astype(np.int64)
    found = squares.ravel()[np.ravel_multi_index(tuple(voxels), shape, mode="clip")]
    return voxel * np.sqrt(found, dtype=np.float32)


def _packs(pairs: Indices, clashing: NDArray[np.bool_]) -> bool:
    """Whether copies touch without overlapping. `pairs` (2, n) are the residues in contact."""
    if clashing.any():
        counts = np.bincount(pairs[0, clashing])
        last = np.convolve(counts, np.ones(_LONGEST_LOOP, int)).argmax()
        elsewhere = ((pairs > last) | (pairs <= last - _LONGEST_LOOP)).all(0)
        pairs, clashing = pairs[:, elsewhere], clashing[elsewhere]
    touching = np.count_nonzero(np.bincount(pairs[0]))
    overlapping = np.count_nonzero(np.bincount(pairs[0, clashing]))
    return bool(touching >= _FEWEST_TOUCHING and overlapping <= _MOST_CLASHING * touching)
