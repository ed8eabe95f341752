"""Connect a viewer that the user already has to this environment. No viewer is imported here."""

from __future__ import annotations

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import deepacc_core
from deepacc_core.errors import DeepaccError
from deepacc_core.support.files import atomic_path, write_text

from .resources import PACKAGE, resource

_CORE = Path(deepacc_core.__file__).resolve().parent
_CHIMERAX_PLACES = (
    ("/Applications", "ChimeraX*.app/Contents/bin/ChimeraX"),
    (os.environ.get("PROGRAMFILES", "C:/Program Files"), "ChimeraX*/bin/ChimeraX-console.exe"),
)


def pymol_plugin_files() -> dict[str, str]:
    """The whole PyMOL plugin, by path: a loader, and a link to this environment."""
    packages = {"deepacc_core": str(_CORE), "deepacc_plugin": str(PACKAGE)}
    return {
        "deepacc/__init__.py": (PACKAGE / "pymol/loader/__init__.py").read_text("utf-8"),
        "deepacc/link.json": json.dumps({"python": sys.executable, "packages": packages}, indent=2),
    }


def write_pymol_zip(path: Path) -> None:
    """Write the plugin as PyMOL's Plugin Manager takes it."""
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, text in pymol_plugin_files().items():
            archive.writestr(name, text)


def install_in_pymol() -> Path:
    """Put the plugin in the user's own plugin folder, and make sure that PyMOL looks there."""
    appdata = os.environ.get("APPDATA")
    startup = Path(appdata, "pymol/startup") if appdata else Path.home() / ".pymol/startup"
    for name, text in pymol_plugin_files().items():
        write_text(startup / name, text)
    settings = Path.home() / ".pymolpluginsrc.py"
    earlier = settings.read_bytes() if settings.exists() else b""
    folder = ascii(str(startup))
    addition = (
        f"\nfrom pymol import plugins\nif {folder} not in plugins.get_startup_path():\n"
        f"  plugins.set_startup_path([{folder}] + plugins.get_startup_path(True), False)\n"
    ).encode()
    if addition not in earlier:
        with atomic_path(settings) as temporary:
            temporary.write_bytes(earlier + addition)
    return startup / "deepacc"


def stage_bundle(folder: Path) -> None:
    """Lay out what ChimeraX builds the bundle from: Python files and icons, but no weights."""
    link = folder / "plugin/chimerax/link.json"
    if link.exists():
        for part in ("plugin", "icons", "deepacc_core", "build", "dist"):
            shutil.rmtree(folder / part, ignore_errors=True)
    elif folder.exists() and any(folder.iterdir()):
        raise DeepaccError(f"{folder} is not empty; name a new folder")
    write_text(link, json.dumps({"python": sys.executable}))
    shutil.copyfile(resource("bundle_info.xml"), folder / "bundle_info.xml")
    for source, name, patterns in (
        (PACKAGE, "plugin", ("*.py", "*.html")),
        (resource("icons"), "icons", ("*.svg",)),
        (_CORE, "deepacc_core", ("*.py",)),
    ):
        for file in (file for pattern in patterns for file in source.rglob(pattern)):
            target = folder / name / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)


def find_chimerax() -> str | None:
    on_path = [shutil.which(name) for name in ("chimerax", "ChimeraX")]
    installed = [
        str(file) for place, pattern in _CHIMERAX_PLACES for file in Path(place).glob(pattern)
    ]
    installed.sort(key=os.path.getmtime, reverse=True)
    return next(filter(None, [*on_path, *installed]), None)
