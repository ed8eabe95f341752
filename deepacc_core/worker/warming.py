"""Gets refinement ready while the worker has nothing else to do."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ..support.progress import Progress

_REPORT_INTERVAL = 0.2  # s


class Warming:
    """A thread, so that a job never waits for a library to load. It pauses between its steps
    while a job runs."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._may_run = threading.Event()
        self._latest = (0.0, "Preparing refinement")

    def start(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._may_run.set()
        try:
            yield
        finally:
            self._may_run.clear()

    def finish(self, progress: Progress) -> None:
        """Wait for the steps that are left, if warming has started, and report on them."""
        with self.allowed():
            while self._thread and self._thread.is_alive():
                progress(*self._latest)
                self._thread.join(_REPORT_INTERVAL)

    def _run(self) -> None:
        try:
            from ..refinement import warm_up

            warm_up(self._report)
        except Exception:
            traceback.print_exc()  # a refinement meets the same error, and tells the user

    def _report(self, fraction: float, text: str) -> None:
        self._latest = (fraction, text)
        self._may_run.wait()


WARMING = Warming()
