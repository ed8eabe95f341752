"""`deepacc view`, inside PyMOL: one structure, coloured, with the panel or as images."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from pymol import cmd

from deepacc_core.errors import describe_error
from deepacc_core.support.files import atomic_path, check_outputs, stem
from deepacc_core.worker.messages import Message

from ..viewer import Selection
from .plugin import activate
from .viewer import main_window

_WINDOW = (960, 900)  # before the panel is added
_IMAGE = (1200, 900)
# Even light and no fog, so that a residue's colour can be read against the legend.
_LOOK = {
    "ambient": 0.4, "direct": 0.35, "reflect": 0.35, "specular": 0.15, "depth_cue": 0,
    "ray_shadow": 0, "ray_opaque_background": 1, "cartoon_loop_radius": 0.3,
}  # fmt: skip


def load(opening: Message) -> list[Selection]:
    """Open a file as a cartoon with its ligands. `launch.opening_of` says what it holds."""
    path = opening["path"]
    name = cmd.get_legal_name(
        re.sub(r"[^\w.\-]", "_", stem(path), flags=re.ASCII).lstrip("_.-") or "model"
    )
    cmd.load_raw(opening.get("text") or cmd.file_read(path), opening["format"], name)
    selections = activate().viewer.resolve(name)
    record = activate().controller.workspace.record(selections[0].structure)
    record.header, record.file = opening["header"], path
    cmd.bg_color("white")
    for setting, value in _LOOK.items():
        cmd.set(setting, value)
    cmd.hide("everything", "solvent")
    cmd.util.cbaw(name)
    cmd.color("grey60", f"{name} and elem C")
    cmd.orient(f"{name} and name CA")
    return selections


def open_in_window(opening: Message) -> list[Selection]:
    plugin, window = activate(), main_window()
    window.resize(*_WINDOW)
    plugin.show_panel()
    plugin.controller.while_waiting()  # lay the window out, so that the zoom fits the viewport
    selections = load(opening)
    cmd.zoom("name CA", 2, complete=1)
    return selections


def write_images(opening: Message, folder: str) -> None:
    path = opening["path"]
    figure, picture = (Path(folder, f"{stem(path)}_{kind}.png") for kind in ("map", "structure"))
    check_outputs([(figure, "image"), (picture, "image")], [path])
    controller, selections = activate().controller, load(opening)
    controller.call("color", selections)
    controller.call("map", selections, file=str(figure))
    cmd.viewport(*_IMAGE)
    cmd.zoom("name CA", 1, complete=1)
    cmd.ray(*_IMAGE, quiet=1)
    with atomic_path(picture) as temporary:
        temporary.write_bytes(cmd.png(None, prior=1))
    controller.viewer.inform(f"Saved {picture}")


def start(opening: Message, folder: str | None) -> None:
    if folder is None:
        activate().controller.click("color", open_in_window(opening))
        return
    try:
        write_images(opening, folder)
    except Exception as error:
        print(f"deepacc: {describe_error(error)}", file=sys.__stderr__, flush=True)
        os._exit(1)
