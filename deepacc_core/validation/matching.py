"""Laying a map on a model: its frame, its scale and its sharpness, or why the two do not match."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..amino_acids import CB
from ..errors import DeepaccError
from ..molecule.density import Density
from ..molecule.protein import Protein
from ..structure.density import fill_cell, read_density
from ..support.files import PathLike
from .atoms import AtomList, list_atoms
from .correlation import electrons

WIDTHS = np.geomspace(0.45, 3.5, 22)  # Å
PROBES, PROBE_NEIGHBOURS = 1500, 32
PROBE_SCATTER = 1.0  # Å
LEAST_CORRELATION = 0.35
LEAST_COVERED = 0.1  # a focused map may hold a small part of a large model
LEAST_PEAK_RATIO = 1.2  # a protein's density has high peaks and shallow troughs; differences do not
MARGIN = 20.0  # Å of a box that are kept about the model, for building what it lacks
RESOLUTION_PER_WIDTH = 2.8


class Agreement(NamedTuple):
    correlation: float
    width: float
    covered: float


def match_density(
    protein: Protein,
    source: PathLike | Density,
    resolution: float | None = None,
    columns: Sequence[str] | None = None,
) -> Density:
    """The map in the model's frame, with `atom_width` and `resolution` set.

    It is scaled so that solvent is 0 and a typical backbone atom is 1. If the model has been moved
    out of its cell's frame (`Crystal.motion`), the map follows it unless it has already. A
    resolution that is neither given nor in the file is estimated from the atoms' width, roughly.
    Raises for a difference map, and for a map that the model does not fit.
    """
    if resolution is not None and not 0.3 <= resolution <= 30:
        raise DeepaccError(f"a resolution of {resolution:g} Å is not between 0.3 and 30")
    density = source if isinstance(source, Density) else read_density(source, columns)
    atoms = list_atoms(protein)
    placements = [(_agreement(atoms, placed), placed) for placed in _placements(protein, density)]
    agreement, density = max(placements, key=lambda placement: placement[0].correlation)
    backbone = atoms.xyz[atoms.own & (atoms.slot < CB)]
    if agreement.correlation < LEAST_CORRELATION:
        raise DeepaccError(_mismatch(protein, density, agreement))
    solvent = np.median(_sparse_values(density))
    peak = np.quantile(density.interpolate(backbone[density.covers(backbone)]), 0.6)
    if not density.periodic:
        density = _cropped(density, backbone)
    return replace(
        density,
        values=(density.values - np.float32(solvent)) / np.float32(max(peak - solvent, 1e-12)),
        resolution=resolution or density.resolution or RESOLUTION_PER_WIDTH * agreement.width,
        atom_width=agreement.width,
    )


def _placements(protein: Protein, density: Density) -> list[Density]:
    """The map as it lies, and as it would lie had it moved with the model."""
    crystal = protein.environment.crystal
    if crystal is None:
        return [density]
    placements = [density] if crystal.motion is None else [density, density.moved(crystal.motion)]
    return [fill_cell(placed, crystal) for placed in placements]


def _agreement(atoms: AtomList, density: Density) -> Agreement:
    """Compare the map with atoms of each width, at grid points scattered through the model."""
    xyz = atoms.xyz[atoms.own]
    inside = density.covers(xyz)
    if inside.mean() < LEAST_COVERED:
        return Agreement(-1.0, 0.0, float(inside.mean()))
    random = np.random.default_rng(0)
    probes = random.choice(xyz[inside], PROBES) + random.normal(0, PROBE_SCATTER, (PROBES, 3))
    indices = density.grid_coordinates(probes).round().astype(np.int64)
    observed = density.at_indices(indices).astype(np.float64)
    observed -= observed.mean()
    count = min(PROBE_NEIGHBOURS, len(atoms.xyz))
    distances, near = atoms.tree.query(density.origin + indices @ density.steps, count)
    squares, weights = (distances**2).astype(np.float32), electrons(atoms)[near]
    exponents = (-0.5 / WIDTHS**2).astype(np.float32)[:, None, None] * squares
    calculated = (weights * np.exp(np.maximum(exponents, -30))).sum(2)
    calculated -= calculated.mean(1, keepdims=True)
    norms = np.linalg.norm(calculated, axis=1) * np.linalg.norm(observed)
    correlations = calculated @ observed / np.maximum(norms, 1e-30)
    best = correlations.argmax()
    return Agreement(float(correlations[best]), float(WIDTHS[best]), float(inside.mean()))


def _sparse_values(density: Density) -> np.ndarray:
    step = max(1, round((density.values.size / 30_000) ** (1 / 3)))
    return density.values[::step, ::step, ::step].astype(np.float64).ravel()


def _cropped(density: Density, xyz: np.ndarray) -> Density:
    at, reach = density.grid_coordinates(xyz), density.grid_reach(MARGIN)
    low = np.maximum(at.min(0).astype(np.int64) - reach, 0)
    high = at.max(0).astype(np.int64) + reach + 1
    values = density.values[tuple(map(slice, low, high))]
    return replace(density, values=values, origin=density.origin + low @ density.steps)


def _mismatch(protein: Protein, density: Density, agreement: Agreement) -> str:
    start = f"{density.name} does not match {protein.name}"
    if agreement.covered < LEAST_COVERED:
        return f"{start}: {1 - agreement.covered:.0%} of the atoms lie outside the map's box"
    values = _sparse_values(density)
    if np.ptp(values) == 0:
        return f"{density.name} is empty: it has one value everywhere"
    crystal = protein.environment.crystal
    if crystal is not None and density.periodic:
        edges = np.linalg.norm(density.steps, axis=1) * density.values.shape
        if not np.allclose(edges, crystal.cell[:3], rtol=0.03):
            ours, theirs = ("{:.1f} × {:.1f} × {:.1f}".format(*e) for e in (edges, crystal.cell))
            return f"{start}: its cell is {ours} Å, and the model's {theirs} Å"
    measured = f"correlation {agreement.correlation:.2f}"
    trough, middle, peak = np.quantile(values, [0.02, 0.5, 0.98])
    if peak - middle < LEAST_PEAK_RATIO * (middle - trough):
        return (
            f"{density.name} looks like a difference map: its troughs are as deep as its peaks are "
            f"high, and it does not follow the model ({measured}); give the 2mFo-DFc map"
        )
    return f"{start} ({measured}): it is another structure's, or one of the two has been moved"
