"""deepacc inside PyMOL and ChimeraX.

One controller and one panel serve both viewers, through the adapters in `pymol` and `chimerax`.
This package needs only numpy, matplotlib and the viewer's own Qt.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    # ChimeraX looks for this name in a bundle's main package.
    if name == "bundle_api":
        from .chimerax.bundle import Bundle

        return Bundle()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
