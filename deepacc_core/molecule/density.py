"""A density map as plain data: the form every map file and viewer map is turned into."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .geometry import Floats


@dataclass(frozen=True, eq=False)
class Density:
    """Values on a grid: `values[i, j, k]` lies at `origin + (i, j, k) @ steps`, in Å.

    `steps` is (3, 3), a row for each axis of `values`. A `periodic` map is one whole unit cell and
    repeats; any other ends at its box. `resolution` is in Å, None if unknown. `atom_width` is the
    standard deviation, in Å, of the Gaussian that an atom looks like in this map; it is None until
    `validation.matching.match_density` has compared the map with a model.
    """

    values: NDArray[np.float32]
    steps: NDArray[np.float64]
    origin: NDArray[np.float64]
    periodic: bool = False
    resolution: float | None = None
    name: str = "the map"
    atom_width: float | None = None

    def grid_coordinates(self, xyz: Floats) -> NDArray[np.float64]:
        """Points (..., 3) in Å as fractional indices of `values`, not wrapped into the cell."""
        return (xyz - self.origin) @ np.linalg.inv(self.steps)

    def grid_reach(self, distance: float) -> NDArray[np.int64]:
        """How many steps along each axis (3) span a distance in Å, in whatever direction."""
        spans = distance * np.linalg.norm(np.linalg.inv(self.steps), axis=0)
        return np.ceil(spans).astype(np.int64)

    def covers(self, xyz: Floats) -> NDArray[np.bool_]:
        """Whether the map has a value at each point (..., 3)."""
        at = self.grid_coordinates(xyz)
        inside = (at >= 0) & (at <= np.array(self.values.shape) - 1)
        return np.asarray((np.isfinite(at) if self.periodic else inside).all(-1))

    def at_indices(self, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        """The values at whole indices (..., 3), which may lie outside: 0 there, unless periodic."""
        wrapped = indices % self.values.shape
        values = self.values[wrapped[..., 0], wrapped[..., 1], wrapped[..., 2]]
        return values if self.periodic else values * (wrapped == indices).all(-1)

    def interpolate(self, xyz: Floats) -> NDArray[np.float32]:
        """The values at points (..., 3), trilinear. 0 outside the map; NaN at a NaN point."""
        from scipy.ndimage import map_coordinates

        at = self.grid_coordinates(xyz).reshape(-1, 3)
        absent = np.isnan(at[:, 0])
        at[absent] = 0
        mode = "grid-wrap" if self.periodic else "constant"
        values = map_coordinates(self.values, at.T, np.float32, order=1, mode=mode)
        values[absent] = np.nan
        return values.reshape(xyz.shape[:-1])

    def around(self, xyz: Floats, margin: float) -> Density:
        """A box, never periodic, that holds the points (..., 3) with a margin in Å. NaN is ignored.

        Where this map has no value, the box has 0.
        """
        at, reach = self.grid_coordinates(xyz).reshape(-1, 3), self.grid_reach(margin)
        low = np.floor(np.nanmin(at, 0)).astype(np.int64) - reach
        high = np.ceil(np.nanmax(at, 0)).astype(np.int64) + reach + 1
        spans = [np.arange(*ends) for ends in zip(low, high, strict=True)]
        wrapped = [span % size for span, size in zip(spans, self.values.shape, strict=True)]
        values = self.values[np.ix_(*wrapped)]
        if not self.periodic:
            for axis in range(3):
                np.moveaxis(values, axis, 0)[wrapped[axis] != spans[axis]] = 0
        return replace(self, values=values, origin=self.origin + low @ self.steps, periodic=False)

    def moved(self, motion: Floats) -> Density:
        """The map after a rigid motion (4, 4), which acts on column vectors."""
        rotation, translation = motion[:3, :3], motion[:3, 3]
        origin = rotation @ self.origin + translation
        return replace(self, steps=self.steps @ rotation.T, origin=origin)

    def to_message(self) -> dict[str, Any]:
        """JSON types and arrays only. `Density(**message)` undoes it."""
        return dict(vars(self))


def grid_offsets(density: Density, distance: float) -> NDArray[np.int64]:
    """The index offsets (n, 3) of the grid points within a distance, in Å, of a grid point."""
    spans = [range(-reach, reach + 1) for reach in density.grid_reach(distance)]
    offsets = np.array(list(product(*spans)))
    return offsets[np.linalg.norm(offsets @ density.steps, axis=1) <= distance]
