"""What the plugin needs beside its code: its own files, and matplotlib."""

import sys
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def resource(name: str) -> Path:
    """The path of `icons` or `bundle_info.xml`, which a checkout has beside `plugin/`."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parent / name


@cache
def missing_matplotlib() -> str:
    """Why the panel and figures cannot be drawn in this Python; "" if they can."""
    try:
        import matplotlib

        if matplotlib.__version_info__ >= (3, 6):
            return ""
    except (ImportError, AttributeError):
        pass
    return (
        f"the panel and the map need matplotlib 3.6 or later in {sys.executable}. "
        "Colouring, validating, refining and ranking work without it."
    )
