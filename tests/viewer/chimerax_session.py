"""Start the ChimeraX library as the application would, with no window and no network.

Import this only in the Python that DEEPACC_CHIMERAX_PYTHON names.
"""

import collections
import collections.abc
import site
import sys
import types
from pathlib import Path

_OWN_BUNDLES = [
    "core",
    "atomic",
    "graphics",
    "geometry",
    "dist_monitor",
    "std_commands",
    "surface",
    "map",
]


class _NoWindow:
    is_gui = has_graphics = False

    def __init__(self, session):
        pass

    def thread_safe(self, function, *arguments, **keywords):
        function(*arguments, **keywords)


def start(home):
    """A session that keeps its settings in `home`, and finds bundles installed in `home`/site."""
    home = Path(home)
    collections.Mapping = collections.abc.Mapping  # for the parser of atom specifiers
    collections.MutableMapping = collections.abc.MutableMapping
    nogui = sys.modules["chimerax.core.nogui"] = types.ModuleType("chimerax.core.nogui")
    nogui.UI = _NoWindow

    import chimerax
    from chimerax import atomic, dist_monitor, std_commands, surface
    from chimerax.atomic.selectors import register_selectors
    from chimerax.core import attributes, core_settings, tools, toolshed, undo
    from chimerax.core.session import Session
    from chimerax.std_commands import selectors as standard_selectors

    folders = {f"user_{kind}_dir": str(home) for kind in ("cache", "config", "data", "log")}
    chimerax.app_dirs = chimerax.app_dirs_unversioned = types.SimpleNamespace(
        appname="ChimeraX", appauthor="UCSF", version="1.7", **folders
    )
    chimerax.app_data_dir = chimerax.app_bin_dir = chimerax.app_lib_dir = str(home)
    site.USER_SITE = str(home / "site")

    session = Session("ChimeraX")
    core_settings.init(session)
    attributes.RegAttrManager(session)
    # By default the toolshed asks its makers' server what is available.
    toolshed.init(
        session.logger, rebuild_cache=True, check_available=False, remote_url=home.as_uri()
    )
    session.toolshed = shed = toolshed.get_toolshed()
    for name in _OWN_BUNDLES:
        title = "".join(word.capitalize() for word in name.split("_"))
        bundle = toolshed.BundleInfo(
            f"ChimeraX-{title}", True, "1.7.1", f"chimerax.{name}", packages=[("chimerax", name)]
        )
        shed._installed_bundle_info.append(bundle)
        shed._installed_packages["chimerax", name] = bundle
    session.tools, session.undo = tools.Tools(session, first=True), undo.Undo(session, first=True)
    atomic.initialize_atomic(session)
    dist_monitor.bundle_api.initialize(session)
    surface.bundle_api.initialize(session, None)
    std_commands.register_commands(session)
    standard_selectors.register_selectors(session.logger)
    register_selectors(session.logger)
    return session


def open_structure(session, path):
    from chimerax.pdb import open_pdb

    models, _ = open_pdb(session, str(path), Path(path).stem, log_info=False, slider=False)
    session.models.add(models)
    return models[0]
