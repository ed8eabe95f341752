"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done and a short message. To cancel the work, raise from it."""


def silent(fraction: float, message: str) -> None:
    """Discard a progress report."""
