"""Making molecules whole that a simulation has wrapped into its periodic box."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..support.limits import LARGEST_COORDINATE
from .atom_table import AtomTable
from .environment import LOOSEST_CRYSTAL
from .geometry import Floats, length
from .neighbours import close_pairs
from .residue_names import NUCLEOTIDES, PARENTS, WATERS

_BOND = 2.0  # Å
_NEXT_ATOM = 12.0  # Å; the most between atoms that follow each other in an unbroken molecule
_CONTACT, _OVERLAP = 8.0, 2.5  # Å between Cα atoms
_ATOMS_IN_A_RESIDUE = 8


def made_whole(atoms: AtomTable) -> AtomTable:
    """Return the table with its molecules in one piece and side by side; water stays as it is.

    Atoms move by whole edges of a P 1 cell, and only if that mends a bond, or brings chains into
    contact in a box too empty to be a crystal. Otherwise the same table is returned.
    """
    crystal = atoms.crystal
    if not crystal or crystal.is_placeholder or crystal.has_symmetry or crystal.motion is not None:
        return atoms
    axes, water = crystal.axes, _among(atoms.residue_name, WATERS)
    usable = (np.abs(atoms.xyz) < LARGEST_COORDINATE).all(1)
    rows = np.flatnonzero(usable & ~water)
    xyz = np.asarray(atoms.xyz, float)[rows]
    protein = _among(atoms.residue_name, PARENTS)[rows]
    alpha = protein & _among(atoms.name, {"CA"})[rows]
    if not alpha.any():
        return atoms
    backbone = protein & _among(atoms.name, {"N", "CA", "C"})[rows]
    broken = _has_wrapped_bond(xyz[backbone], axes) or _has_wrapped_bond(xyz[protein], axes)
    loose = np.linalg.det(axes) > LOOSEST_CRYSTAL * _ATOMS_IN_A_RESIDUE * alpha.sum()
    if not broken and (atoms.experimental or not loose):
        return atoms

    steps = np.diff(xyz, axis=0)
    jumps = _lattice_vectors(steps, axes) if broken else np.zeros_like(steps)
    polymer = protein | _among(atoms.residue_name, NUCLEOTIDES)[rows]
    other_residue = _changes(atoms.number, rows) & ~(polymer[1:] & polymer[:-1])
    other_chain = _changes(atoms.chain, rows) | _changes(atoms.segment, rows)
    ends = other_residue | other_chain | (length(steps - jumps) > _NEXT_ATOM)
    piece = np.append(0, np.cumsum(ends))
    joined = xyz - np.vstack([np.zeros(3), np.cumsum(jumps, 0)])
    whole = joined + _gathering_shifts(joined, piece, alpha, axes)[piece]
    if not broken and (
        np.array_equal(whole[alpha], xyz[alpha])
        or _contacts(whole[alpha], piece[alpha]) <= _contacts(xyz[alpha], piece[alpha])
    ):
        return atoms
    moved = np.array(atoms.xyz)
    moved[rows] = whole - _lattice_vectors(np.median((whole - xyz)[alpha], 0), axes)
    return replace(atoms, xyz=moved)


def _among(names: Sequence[str], wanted: Container[str]) -> NDArray[np.bool_]:
    return np.fromiter(map(wanted.__contains__, names), bool, len(names))


def _lattice_vectors(vectors: Floats, axes: Floats) -> Floats:
    """The nearest sums of whole cell edges."""
    return np.round(vectors @ np.linalg.inv(axes)) @ axes


def _has_wrapped_bond(xyz: Floats, axes: Floats) -> bool:
    steps = np.diff(xyz, axis=0)
    steps = steps[length(steps) > _NEXT_ATOM]
    return bool((length(steps - _lattice_vectors(steps, axes)) < _BOND).any())


def _changes(column: Sequence[object], rows: NDArray[np.int64]) -> NDArray[np.bool_]:
    values = np.asarray(column)[rows]
    return values[1:] != values[:-1]


def _gathering_shifts(
    xyz: Floats, piece: NDArray[np.int64], alpha: NDArray[np.bool_], axes: Floats
) -> Floats:
    """What takes each piece to its image nearest the protein, gathered from the largest down."""
    sums = np.stack([np.bincount(piece, column) for column in xyz.T], 1)
    centres = sums / np.bincount(piece)[:, None]
    sizes = np.bincount(piece, alpha)
    middle, placed = centres[sizes.argmax()], 0.0
    shifts = np.zeros_like(centres)
    for index in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        shifts[index] = _lattice_vectors(middle - centres[index], axes)
        placed += sizes[index]
        middle = middle + (centres[index] + shifts[index] - middle) * sizes[index] / placed
    shifts[sizes == 0] = _lattice_vectors(middle - centres[sizes == 0], axes)
    return shifts


def _contacts(alpha_carbons: Floats, piece: NDArray[np.int64]) -> int:
    """Pairs between pieces; none count if the pieces overlap."""
    first, second, apart = close_pairs(alpha_carbons, alpha_carbons, _CONTACT)
    between = apart[piece[first] != piece[second]]
    return 0 if (between < _OVERLAP).any() else len(between)
