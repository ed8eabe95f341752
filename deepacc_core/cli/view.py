"""Open a structure in PyMOL, coloured by predicted accuracy, with the error map.

With no display, or with -o, the same two views are written as images instead.
"""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from .. import EXAMPLE
from ..errors import DeepaccError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, default=EXAMPLE,
        help="a PDB or mmCIF file (default: HIV protease with an inhibitor, PDB entry 1HPV)",
    )  # fmt: skip
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR",
        help="write <stem>_structure.png and <stem>_map.png here, and open no window",
    )  # fmt: skip


def run(args: argparse.Namespace) -> int:
    from deepacc_plugin.pymol.launch import launch, pymol_command

    from ..structure import read_protein

    read_protein(args.file)  # refuse a bad file here, before a window opens
    if not (command := pymol_command()):
        raise DeepaccError(
            "no PyMOL is in this environment or on the PATH. Install one, or run "
            "`deepacc install pymol` to add the plugin to a PyMOL that is elsewhere."
        )
    folder = args.output
    if folder is None and not _has_display():
        print("There is no display, so the views are written as images.", flush=True)
        folder = Path.cwd()
    if status := launch(command, args.file.resolve(), folder and folder.resolve()):
        if status < 0:
            raise DeepaccError("PyMOL could not run here; `deepacc view -o DIR` needs no window")
        return status
    return 0


def _has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
