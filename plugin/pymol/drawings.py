"""Rods, density meshes and close-ups in PyMOL, and PyMOL's maps as plain data."""

from __future__ import annotations

import numpy as np
from chempy.brick import Brick
from numpy.typing import NDArray
from pymol import cgo, cmd

from deepacc_core.molecule.density import Density

from ..palettes import DENSITY, channels
from ..state.reading import moved
from ..viewer import Motion

MESH, BOX = "deepacc_density", "_deepacc-density"
_CORNERS = 6  # the place of a map's eight corners in a session's record of its state


def draw_rods(
    name: str, ends: NDArray[np.floating], rgb: int, radius: float, placement: Motion
) -> None:
    colour = (channels(rgb) / 255).tolist()
    rods = moved(ends, placement).reshape(-1, 6).tolist()
    shapes = [value for rod in rods for value in (cgo.SAUSAGE, *rod, radius, *colour, *colour)]
    cmd.load_cgo(shapes, name, state=1, zoom=0)


def draw_mesh(box: Density, level: float, placement: Motion) -> None:
    view = cmd.get_view()
    brick = Brick.from_numpy(np.array(box.values), np.diag(box.steps), box.origin.tolist())
    cmd.load_brick(brick, BOX)
    cmd.isomesh(MESH, BOX, level)
    cmd.disable(BOX)
    cmd.set_object_ttt(MESH, [*placement[:3].ravel().tolist(), 0, 0, 0, 1])
    cmd.color(f"0x{DENSITY:06x}", MESH)
    cmd.set("mesh_width", 0.3, MESH)
    cmd.set_view(view)


def close_up(anchor: str, atoms: str | None) -> None:
    """Swap the cartoon for thin sticks, with N, O and S marked, or with None swap it back.

    What was changed is kept in selections named after the anchor, so that a session can undo it.
    """
    sticks, cartoon, beads = (f"{anchor}_{part}" for part in ("sticks", "cartoon", "beads"))
    cmd.hide("sticks", f"?{sticks}")
    cmd.unset_bond("stick_radius", f"?{sticks}")
    cmd.show("cartoon", f"?{cartoon}")
    cmd.hide("spheres", f"?{beads}")
    for setting in ("sphere_scale", "sphere_color"):
        cmd.unset(setting, f"(?{beads})")
    for name in (sticks, cartoon, beads):
        cmd.delete(name)
    if atoms is None:
        return
    cmd.select(sticks, f"({atoms}) and not (rep sticks or hydro)")
    cmd.select(cartoon, f"({atoms}) and rep cartoon")
    cmd.select(beads, f"({atoms}) and elem N+O+S and not rep spheres")
    cmd.show("sticks", sticks)
    cmd.set_bond("stick_radius", 0.14, sticks)
    cmd.hide("cartoon", cartoon)
    cmd.show("spheres", beads)
    cmd.set("sphere_scale", 0.17, f"({beads})")
    for element, colour in (("N", "density"), ("O", "red"), ("S", "yellow")):
        cmd.set("sphere_color", colour, f"({beads} and elem {element})")


def read_map(name: str) -> Density:
    """A map object where its coordinates put it. Only a session tells where its grid lies."""
    values = np.asarray(cmd.get_volume_field(name, 1), np.float32)
    session = cmd.get_session(name, partial=1, compress=0, cache=0, binary=1, version=0)
    record = next(each for each in session["names"] if each and each[0] == name)
    corners = np.reshape(record[5][2][0][_CORNERS], (8, 3))
    edges = corners[[1, 2, 4]] - corners[0]
    steps = edges / np.maximum(np.array(values.shape) - 1, 1)[:, None]
    return Density(values, steps, corners[0], name=name)
