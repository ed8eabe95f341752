"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done and a short message. To cancel the work, raise from it."""


def silent(fraction: float, message: str) -> None:
    """Discard a progress report."""


def stage(progress: Progress, start: float, stop: float) -> Progress:
    """Progress for one part of a job, whose 0 to 1 is the job's `start` to `stop`."""
    return lambda fraction, message: progress(start + fraction * (stop - start), message)
