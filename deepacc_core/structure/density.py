"""Density maps from MTZ, structure-factor mmCIF, CCP4 and MRC files, through gemmi."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np

from ..errors import DeepaccError
from ..molecule.density import Density
from ..molecule.environment import Crystal
from ..support.compression import DAMAGED_ARCHIVE, decompressed
from ..support.files import PathLike
from .density_columns import choose_columns

SAMPLE_RATE = 3.0  # grid points for each length of the resolution
MOST_GRID_POINTS = 1024**3
_CCP4_SIGNATURE = slice(208, 211)


def read_density(path: PathLike, columns: Sequence[str] | None = None) -> Density:
    """Read a map, or compute it from map coefficients. The format is told from the content.

    `columns` names the amplitude and the phase; without it the usual ones are found. A crystal's
    map comes back as one periodic cell, where the file holds enough for that. The values are as
    stored: `validation.matching.match_density` scales them and checks them against a model.
    """
    name = Path(path).name
    try:
        with open(path, "rb") as file, tempfile.TemporaryDirectory() as folder:
            content = decompressed(file)
            start = content.read(1024)
            # gemmi reads by path, and tells compression from the name alone.
            if content is not file or name.endswith(".gz"):
                path = Path(folder, "map")
                with path.open("wb") as copy:
                    copy.write(start)
                    shutil.copyfileobj(content, copy)
            if start.startswith(b"MTZ "):
                return _from_mtz(str(path), name, columns)
            if start[_CCP4_SIGNATURE] == b"MAP":
                if columns:
                    raise DeepaccError(f"{name} is a map and has no columns to choose from")
                return _from_ccp4(str(path), name)
            if start.lstrip().lower().startswith((b"data_", b"#")):
                return _from_sf_cif(str(path), name, columns)
    except (RuntimeError, ValueError, *DAMAGED_ARCHIVE) as error:
        raise DeepaccError(f"{name} is truncated or malformed: {error}") from error
    raise DeepaccError(f"{name} is not an MTZ, structure-factor mmCIF, CCP4 or MRC file")


def _from_mtz(path: str, name: str, columns: Sequence[str] | None) -> Density:
    mtz = gemmi.read_mtz_file(path)
    types = {column.label: column.type for column in mtz.columns}
    return _synthesis(mtz.get_f_phi(*choose_columns(name, types, columns)), name)


def _from_sf_cif(path: str, name: str, columns: Sequence[str] | None) -> Density:
    blocks = [block for block in gemmi.as_refln_blocks(gemmi.cif.read(path)) if block]
    if not blocks:
        raise DeepaccError(f"{name} holds no reflections; a map needs the structure-factor file")
    labels = [label for block in blocks for label in block.column_labels()]
    chosen = choose_columns(name, dict.fromkeys(labels, ""), columns)
    for block in blocks:
        if set(chosen) <= set(block.column_labels()):
            if block.spacegroup is None or not block.cell.is_crystal():
                raise DeepaccError(f"{name} gives no unit cell or no space group")
            return _synthesis(block.get_f_phi(*chosen), name)
    raise DeepaccError(f"{name}: {' and '.join(chosen)} are in different data blocks")


def _synthesis(coefficients: gemmi.ComplexAsuData, name: str) -> Density:
    spacings = coefficients.make_d_array()[np.abs(coefficients.value_array) > 0]
    if not spacings.size:
        raise DeepaccError(f"{name}: the map coefficients are all missing or zero")
    _check_size(name, coefficients.get_size_for_hkl(sample_rate=SAMPLE_RATE))
    grid = coefficients.transform_f_phi_to_map(sample_rate=SAMPLE_RATE)
    steps = Crystal(grid.unit_cell.parameters, "").axes / np.array(grid.shape)[:, None]
    values = np.ascontiguousarray(grid.array)
    return Density(values, steps, np.zeros(3), True, float(spacings.min()), name)


def _from_ccp4(path: str, name: str) -> Density:
    header = gemmi.read_ccp4_header(path)
    _check_size(name, [header.header_i32(word) for word in (1, 2, 3)])
    ccp4 = gemmi.read_ccp4_map(path)
    start, sampling, axes = (
        np.array([ccp4.header_i32(word) for word in range(first, first + 3)])
        for first in (5, 8, 17)
    )
    cell = tuple(ccp4.header_float(word) for word in range(11, 17))
    if sampling.min() < 1 or min(cell) <= 0:
        raise DeepaccError(f"{name}: the header gives no voxel size")
    order = axes.argsort()
    steps = Crystal(cell, "").axes / sampling[:, None]
    values = np.nan_to_num(ccp4.grid.array.transpose(order), copy=False, posinf=0, neginf=0)
    mrc_origin = np.array([ccp4.header_float(word) for word in (50, 51, 52)])
    # An MRC origin replaces the start indices; it is not added to them.
    if np.isfinite(mrc_origin).all() and mrc_origin.any():
        return Density(values, steps, mrc_origin, name=name)
    density = Density(values, steps, start[order] @ steps, name=name)
    group = gemmi.find_spacegroup_by_number(ccp4.header_i32(23))
    # Cryo-EM boxes are written as P 1 too, so only a model can tell whether those repeat.
    if group is None or group.number == 1:
        return density
    return fill_cell(density, Crystal(cell, group.xhm()))


def fill_cell(density: Density, crystal: Crystal) -> Density:
    """One periodic cell, made from a box of a crystal's map by the crystal's symmetry.

    The box comes back as it is if its grid is not the cell's, or it lacks part of an asymmetric
    unit.
    """
    group = gemmi.find_spacegroup_by_name(crystal.space_group, crystal.cell[3], crystal.cell[5])
    if density.periodic or group is None:
        return density
    box = density if crystal.motion is None else density.moved(np.linalg.inv(crystal.motion))
    counts = crystal.axes @ np.linalg.inv(box.steps)
    start = box.origin @ np.linalg.inv(box.steps)
    shape = counts.diagonal().round().astype(int)
    on_grid = np.allclose(counts, np.diag(shape), atol=0.005 * shape.max())
    if not on_grid or not np.allclose(start, start.round(), atol=0.05) or shape.min() < 1:
        return density
    if box.values.size * len(group.operations()) < shape.prod():
        return density
    _check_size(density.name, shape.tolist())
    values = np.full(shape, np.nan, np.float32)
    spans = zip(start.round().astype(int), box.values.shape, shape, strict=True)
    values[np.ix_(*(np.arange(low, low + size) % whole for low, size, whole in spans))] = box.values
    grid = gemmi.FloatGrid(values, gemmi.UnitCell(*crystal.cell), group)
    try:
        grid.symmetrize_abs_max()
    except RuntimeError:  # the symmetry does not map this grid onto itself
        return density
    if np.isnan(grid.array).any():
        return density
    steps = crystal.axes / shape[:, None]
    values = np.ascontiguousarray(grid.array)
    whole = replace(box, values=values, steps=steps, origin=np.zeros(3), periodic=True)
    return whole if crystal.motion is None else whole.moved(crystal.motion)


def _check_size(name: str, shape: Sequence[int]) -> None:
    if np.prod(shape, dtype=float) > MOST_GRID_POINTS:
        raise DeepaccError(
            f"{name}: a grid of {' × '.join(map(str, shape))} is past the limit of 1024³ points; "
            "cut the map down to the model"
        )
