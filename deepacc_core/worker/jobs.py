"""What a viewer can ask of the worker, by name. Each job takes `progress` and returns a message.

A `structure` is a name and `AtomTable.to_arrays()`. A `scored` one also has its packed scores.
"""

from __future__ import annotations

from collections.abc import Callable

from ..support.progress import Progress
from . import files, inspecting, models, scores
from .messages import Message
from .warming import WARMING


def warm_up(progress: Progress) -> Message:
    WARMING.start()
    return {}


JOBS: dict[str, Callable[..., Message]] = {
    job.__name__: job
    for job in (
        scores.score,
        scores.draw_maps,
        inspecting.compare,
        inspecting.validate,
        inspecting.local_density,
        models.refine,
        models.rank,
        models.superpose,
        files.export,
        warm_up,
    )
}
