"""`deepacc view`: start PyMOL on one structure, coloured, with the panel or as images.

Run as `python -m deepacc_plugin.pymol.view FILE [FOLDER_FOR_IMAGES]`.
"""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

import pymol
from pymol import cmd

from deepacc_core.errors import describe_error
from deepacc_core.structure import read_atoms
from deepacc_core.support.files import atomic_path, check_outputs, stem
from deepacc_core.worker.files import structure_text

from ..viewer import Selection
from .plugin import activate
from .viewer import main_window

_WINDOW = (960, 900)  # before the panel is added
_PYMOLS_OWN = {".pdb": "pdb", ".ent": "pdb", ".cif": "cif", ".mmcif": "cif"}
_IMAGE = (1200, 900)
# Even light and no fog, so that a residue's colour can be read against the legend.
_LOOK = {
    "ambient": 0.4, "direct": 0.35, "reflect": 0.35, "specular": 0.15, "depth_cue": 0,
    "ray_shadow": 0, "ray_opaque_background": 1, "cartoon_loop_radius": 0.3,
}  # fmt: skip


def load(path: str) -> list[Selection]:
    """Open a file as a cartoon with its ligands."""
    name = cmd.get_legal_name(
        re.sub(r"[^\w.\-]", "_", stem(path), flags=re.ASCII).lstrip("_.-") or "model"
    )
    atoms = read_atoms(path)
    if format := _PYMOLS_OWN.get(Path(path.lower().removesuffix(".gz")).suffix):
        cmd.load_raw(cmd.file_read(path), format, name)
    else:
        converted = structure_text(atoms)
        cmd.load_raw(converted["text"], converted["format"], name)
    selections = activate().viewer.resolve(name)
    # PyMOL keeps neither the method nor a PDB file's sequence.
    record = activate().controller.workspace.record(selections[0].structure)
    record.take_header(atoms)
    record.file = path
    cmd.bg_color("white")
    for setting, value in _LOOK.items():
        cmd.set(setting, value)
    cmd.hide("everything", "solvent")
    cmd.util.cbaw(name)
    cmd.color("grey60", f"{name} and elem C")
    cmd.orient(f"{name} and name CA")
    return selections


def open_in_window(path: str) -> list[Selection]:
    plugin, window = activate(), main_window()
    window.resize(*_WINDOW)
    plugin.show_panel()
    plugin.controller.while_waiting()  # lay the window out, so that the zoom fits the viewport
    selections = load(path)
    cmd.zoom("name CA", 2, complete=1)
    return selections


def write_images(path: str, folder: str) -> None:
    figure, picture = (Path(folder, f"{stem(path)}_{kind}.png") for kind in ("map", "structure"))
    check_outputs([(figure, "image"), (picture, "image")], [path])
    controller, selections = activate().controller, load(path)
    controller.call("color", selections)
    controller.call("map", selections, file=str(figure))
    cmd.viewport(*_IMAGE)
    cmd.zoom("name CA", 1, complete=1)
    cmd.ray(*_IMAGE, quiet=1)
    with atomic_path(picture) as temporary:
        temporary.write_bytes(cmd.png(None, prior=1))
    controller.viewer.inform(f"Saved {picture}")


def start() -> None:
    """Runs inside PyMOL, once it is up."""
    path, *folder = _arguments
    if not folder:
        activate().controller.click("color", open_in_window(path))
        return
    try:
        write_images(path, *folder)
    except Exception as error:
        print(f"deepacc: {describe_error(error)}", file=sys.__stderr__, flush=True)
        os._exit(1)


if __name__ == "__main__":
    _arguments = sys.argv[1:]
    activate()
    cmd.deepacc_start = start
    pymol.launch(["pymol", "-cqk" if _arguments[1:] else "-q", "-d", "_ cmd.deepacc_start()"])
