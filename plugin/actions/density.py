"""Which density map goes with a structure, and how it reaches the worker."""

from __future__ import annotations

import os

import numpy as np

from deepacc_core.errors import DeepaccError
from deepacc_core.worker.messages import Message

from ..state.reading import AtomReading
from ..state.record import MapChoice, Record
from ..viewer import Viewer

NO_MAP = "none"
_MARGIN = 22.0  # Å about the model; the worker keeps a little less


def chosen_map(
    viewer: Viewer,
    record: Record,
    map: str | None,
    resolution: float | None = None,
    columns: str | None = None,
) -> MapChoice | None:
    """What the options name: an open map, a file or "none"; without `map`, the one in use."""
    if map is None:
        if (known := record.density) is None:
            return None
        return known._replace(
            resolution=resolution or known.resolution, columns=columns or known.columns
        )
    if map in viewer.density_maps():
        return MapChoice(map, True, resolution)
    if map.lower() == NO_MAP:
        return None
    if not os.path.isfile(path := os.path.abspath(os.path.expanduser(map))):
        raise DeepaccError(f"{map} is neither an open map nor a file")
    return MapChoice(path, False, resolution, columns)


def density_message(
    viewer: Viewer, record: Record, reading: AtomReading, choice: MapChoice | None
) -> Message | None:
    if choice is None:
        return None
    source: str | Message = choice.name
    if choice.is_open:
        if choice.name not in viewer.density_maps():
            record.density = None
            raise DeepaccError(f"the map {choice.name} has been closed; choose another, or go on")
        density = viewer.read_density(choice.name)
        density = density.moved(np.linalg.inv(record.structure.placement))
        # A cryo-EM map can be a thousand times the size of the part that is needed.
        if reading.protein.environment.crystal is None:
            part = density.around(reading.xyz, _MARGIN)
            density = part if part.values.size < density.values.size else density
        source = density.to_message()
    return {"source": source, "resolution": choice.resolution, "columns": choice.columns}
