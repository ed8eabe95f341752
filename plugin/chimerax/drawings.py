"""Rods and density meshes as ChimeraX models, and ChimeraX's maps as plain data."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deepacc_core.molecule.density import Density

from ..palettes import DENSITY, channels
from ..viewer import Motion


def as_motion(place: Any) -> Motion:
    return np.vstack([place.matrix, [0, 0, 0, 1]])


def rods(session: Any, name: str, ends: NDArray[np.floating], rgb: int, radius: float) -> Any:
    from chimerax.core.models import Surface
    from chimerax.geometry import Places, cylinder_rotations
    from chimerax.surface import cylinder_geometry

    starts, stops = np.ascontiguousarray(np.moveaxis(ends, 1, 0), np.float32)
    matrices = np.empty((len(ends), 4, 4), np.float32)
    cylinder_rotations(starts, stops, np.full(len(ends), radius, np.float32), matrices)
    matrices[:, 3, :3] = (starts + stops) / 2
    model = Surface(name, session)
    model.SESSION_SAVE_DRAWING = True
    model.set_geometry(*cylinder_geometry(nc=10))
    model.positions = Places(opengl_array=matrices)
    model.color = (*channels(rgb).tolist(), 255)
    return model


def mesh(session: Any, name: str, box: Density, level: float) -> Any:
    from chimerax.map import Volume
    from chimerax.map_data import ArrayGridData

    values = np.ascontiguousarray(box.values.T)  # ChimeraX indexes z, y, x
    grid = ArrayGridData(values, tuple(box.origin), tuple(np.diag(box.steps)), name=name)
    volume = Volume(session, grid)
    volume.set_parameters(
        surface_levels=[level], surface_colors=[(*(channels(DENSITY) / 255).tolist(), 1.0)]
    )
    volume.set_display_style("mesh")
    return volume


def read_volume(volume: Any) -> Density:
    """A whole map, whatever part of it is shown, where it is drawn."""
    grid = as_motion(volume.scene_position * volume.data.ijk_to_xyz_transform)
    values = np.asarray(volume.full_matrix().T, np.float32)
    return Density(values, grid[:3, :3].T, grid[:3, 3], name=volume.name)
