"""`deepacc view`, in deepacc's own environment: find a PyMOL, and start it on a structure."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path

from deepacc_core.structure import read_atoms
from deepacc_core.support.files import write_text
from deepacc_core.worker.files import structure_text
from deepacc_core.worker.messages import Message

from ..install import pymol_plugin_files

_PYMOLS_OWN = {".pdb": "pdb", ".ent": "pdb", ".cif": "cif", ".mmcif": "cif"}
_SCRIPT = """
import runpy
runpy.run_path({loader!a})
from deepacc_plugin.pymol import view
view.start({opening!a}, {folder!a})
"""


def pymol_command() -> list[str] | None:
    """This environment's PyMOL, or else the program `pymol`."""
    if find_spec("pymol"):
        return [sys.executable, "-m", "pymol"]
    program = shutil.which("pymol", path=sysconfig.get_path("scripts")) or shutil.which("pymol")
    return [program] if program else None


def opening_of(path: Path) -> Message:
    """What PyMOL needs to open a file, in built-in types: its Python may lack our readers."""
    atoms = read_atoms(path)
    format = _PYMOLS_OWN.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    # PyMOL keeps neither the method nor a PDB file's sequence.
    header = {"experimental": atoms.experimental, "seqres": atoms.seqres}
    header = {name: value for name, value in header.items() if value is not None}
    content = {"format": format} if format else structure_text(atoms)
    return {"path": str(path), "header": header, **content}


def launch(command: list[str], path: Path, folder: Path | None) -> int:
    """Open a window, or with a `folder` write images there. Return PyMOL's exit status."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in pymol_plugin_files().items():
            write_text(Path(scratch, name), text)
        loader, script = Path(scratch, "deepacc/__init__.py"), Path(scratch, "start.py")
        fields = {"opening": opening_of(path), "folder": folder and str(folder)}
        write_text(script, _SCRIPT.format(loader=str(loader), **fields))
        # Debian's `pymol` runs the first `python3` on the path, which must be the one beside it.
        search = os.pathsep.join([os.path.dirname(command[0]), *os.get_exec_path()])
        environment = os.environ | {"PATH": search, "PYTHONSAFEPATH": "1"}
        options = "-cqk" if folder else "-q"
        return subprocess.run([*command, options, str(script)], env=environment).returncode
