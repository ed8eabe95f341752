"""Files that lie inside the installed package, but beside `plugin/` in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def resource(name: str) -> Path:
    """The path of `icons` or `bundle_info.xml`."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parent / name
