"""Seeded tasks whose results wait in a folder, so that replaying a run resumes it."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..executor import Executor
from ..prediction.npz import open_npz
from ..support.files import PathLike, atomic_path

FORMAT_VERSION = 2


class Tasks:
    """The tasks of one refinement. Other runs can share the folder: names keep them apart.

    `settings` must have a `repr` that differs whenever the results would.
    """

    def __init__(self, executor: Executor, seed: int, folder: PathLike | None, settings: object):
        self.executor, self.seed, self.steps = executor, seed, 0
        self.folder = None if folder is None else Path(folder)
        self.name = hashlib.sha256(repr((FORMAT_VERSION, seed, settings)).encode()).hexdigest()[:16]

    def random(self) -> np.random.Generator:
        """A generator for one step that is not a task."""
        self.steps += 1
        return np.random.default_rng([self.seed, self.steps])

    def run(
        self,
        function: Callable[[Any, np.random.Generator], Any],
        items: Sequence[Any],
        kind: Callable[..., Any],
        report: Callable[[Any], None],
    ) -> list[Any]:
        """Return the function's value for each item, in their order whichever finishes first.

        A value is None or a `kind`, a named tuple of arrays. Each is reported as it arrives.
        """
        self.steps += 1
        made = {}
        for index in range(len(items)):
            if (path := self._path(index)) is not None and path.exists():
                with open_npz(path) as file:
                    fields = {name: file[name][()] for name in file}
                made[index] = kind(**fields) if fields else None
                report(made[index])
        waiting = [index for index in range(len(items)) if index not in made]
        seeded = ((items[index], (self.seed, self.steps, index + 1)) for index in waiting)
        for turn, value, error in self.executor.outcomes(partial(_call, function), seeded):
            if error:
                raise error
            made[waiting[turn]] = value
            if (path := self._path(waiting[turn])) is not None:
                with atomic_path(path) as temporary:
                    np.savez_compressed(temporary, **({} if value is None else value._asdict()))
            report(value)
        return [made[index] for index in range(len(items))]

    def _path(self, index: int) -> Path | None:
        return self.folder and self.folder / f"{self.name}-{self.steps}-{index}.npz"

    def discard(self) -> None:
        """Remove this run's files, and the folder if nothing else is in it."""
        if self.folder is not None:
            for path in self.folder.glob(f"{self.name}-*.npz"):
                path.unlink()
            with contextlib.suppress(OSError):
                self.folder.rmdir()


def _call(function: Callable[..., Any], task: tuple[Any, Sequence[int]]) -> Any:
    item, seed = task
    return function(item, np.random.default_rng(seed))
