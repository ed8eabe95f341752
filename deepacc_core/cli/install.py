"""Add the plugin to a PyMOL or ChimeraX that you already have.

The viewer gets a light plugin, which runs predictions in this environment. Run this again if the
environment moves, and for ChimeraX after upgrading deepacc.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path

from ..errors import DeepaccError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    viewers = parser.add_subparsers(dest="viewer", required=True)
    pymol = viewers.add_parser("pymol", help="add the plugin to every PyMOL that you run")
    pymol.add_argument(
        "--zip", type=Path, metavar="FILE", help="instead, write a file for the Plugin Manager"
    )
    chimerax = viewers.add_parser("chimerax", help="build and install the ChimeraX bundle")
    chimerax.add_argument("--executable", metavar="PATH", help="ChimeraX (default: search for it)")
    chimerax.add_argument(
        "--folder", type=Path, metavar="DIR", default=Path.home() / ".deepacc" / "chimerax",
        help="where to lay out the bundle's source (default: ~/.deepacc/chimerax)",
    )  # fmt: skip


def run(args: argparse.Namespace) -> int:
    from deepacc_plugin import install

    if args.viewer == "pymol" and args.zip:
        install.write_pymol_zip(args.zip)
        print(f"Wrote {args.zip}. In PyMOL: Plugin > Plugin Manager > Install New Plugin.")
    elif args.viewer == "pymol":
        print(f"Installed {install.install_in_pymol()}. Restart PyMOL.")
    else:
        install.stage_bundle(args.folder)
        _install_bundle(args.folder.resolve(), args.executable or install.find_chimerax())
    print(f"Predictions will run in {sys.executable}")
    return 0


def _install_bundle(folder: Path, executable: str | None) -> None:
    command = f"devel install {json.dumps(folder.as_posix(), ensure_ascii=False)}"
    by_hand = f"To finish, type this in ChimeraX and restart it: {command}"
    if executable is None:
        print(f"ChimeraX was not found, so the bundle is not installed yet.\n{by_hand}")
        return
    # Outside safe mode ChimeraX puts off replacing a bundle that it has loaded, and without
    # `exit true` it logs a failure but ends with status 0.
    options = ["--nogui", "--safemode", "--exit", "--cmd", f"{command} exit true"]
    if subprocess.run([executable, *options]).returncode:
        raise DeepaccError(f"{executable} did not install the bundle. {by_hand}")
    print("Installed the bundle. Restart ChimeraX.")
