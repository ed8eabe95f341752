"""Open a structure in PyMOL, coloured by predicted accuracy, with the error map.

With no display, or with -o, the same two views are written as images instead.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from importlib.util import find_spec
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
    from ..structure import read_protein

    read_protein(args.file)  # refuse a bad file here, before a window opens
    if not find_spec("pymol"):
        raise DeepaccError(
            "PyMOL is not installed in this environment. Install deepacc's `pymol` extra, or run "
            "`deepacc install pymol` to use a PyMOL that you already have."
        )
    folder = args.output
    if folder is None and not _has_display():
        print("There is no display, so the views are written as images.", flush=True)
        folder = Path.cwd()
    command = [sys.executable, "-P", "-m", "deepacc_plugin.pymol.view", str(args.file.resolve())]
    command += [str(folder.resolve())] if folder else []
    if status := subprocess.run(command).returncode:
        if status < 0:
            raise DeepaccError("PyMOL could not run here; `deepacc view -o DIR` needs no window")
        return status
    return 0


def _has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
