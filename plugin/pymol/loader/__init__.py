# Version: 1
# Citation-Required: No
"""deepacc: colour by predicted accuracy, error map, refinement and ranking.

`deepacc install pymol` copies this loader among PyMOL's plugins, with a `link.json` that names the
environment in which deepacc is installed. Only deepacc's own two packages are taken from there.
"""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any


def _load() -> Any:
    link = json.loads(Path(__file__).with_name("link.json").read_text("utf-8"))
    if sys.version_info < (3, 10):  # noqa: UP036
        raise RuntimeError("deepacc needs a PyMOL with Python 3.10 or later")
    for name, folder in link["packages"].items():
        if name in sys.modules:
            continue
        source = Path(folder, "__init__.py")
        spec = importlib.util.spec_from_file_location(name, source) if source.exists() else None
        if not (spec and spec.loader):
            raise RuntimeError(
                f"deepacc is no longer installed for {link['python']}. Run `deepacc install pymol` "
                "in the environment that has it now, then restart PyMOL."
            )
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return importlib.import_module("deepacc_plugin.pymol.plugin").activate(link["python"])


# Without a window PyMOL never calls __init_plugin__, so the commands are added on import.
plugin = _load()


def __init_plugin__(app: object = None) -> None:
    from pymol.plugins import addmenuitemqt

    addmenuitemqt("deepacc", plugin.show_panel)
