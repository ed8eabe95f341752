"""The work that follows by itself: colours after an edit, then findings, maps and warming up."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from .actions.findings import validated
from .actions.scoring import draw_maps, follow_edit
from .controller import Controller
from .state.analysis import Analysis
from .state.record import Record
from .tasks import Cancelled, Steps, Task, WorkerJob
from .viewer import Structure

MOST_PAIRS_UNASKED = 4_000_000  # larger maps wait for a click; these take 130 MB
_PATIENCE = 50  # looking for edits takes at most one part in this many of the time
_QUICKEST_LOOK = 0.2  # s
_LONGEST_PAUSE = 5.0  # s between two looks, however slow the last one was
_SETTLED = 0.6  # s without an edit, after which maps and findings are renewed
_OVERDUE = 1.5  # s for which colours may wait for new scores before they fade


class Upkeep:
    """Viewers announce neither edits nor deletions, so `look` is called many times a second."""

    def __init__(self, controller: Controller) -> None:
        self.controller, self._workspace = controller, controller.workspace
        self.map_is_visible = False
        self._stamps: WeakKeyDictionary[Record, object] = WeakKeyDictionary()
        self._stale_since: WeakKeyDictionary[object, float] = WeakKeyDictionary()
        self._given_up: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()
        self._unread: list[Structure] = []
        self._next_look = self._next_reading = self._last_edit = 0.0
        self._running: tuple[Task, object, str] | None = None
        self._warmed: int | None = None  # the worker's process id

    def look(self) -> None:
        """Notice deletions and edits, and start the most urgent work if the worker is free."""
        if (started := time.monotonic()) >= self._next_look:
            self._workspace.prune()
            edited = [each for each in self._workspace.analyses if self._has_moved(each)]
            self._next_look = max(_after_pause(started), started + _QUICKEST_LOOK)
            for structure in edited:
                self._notice_edit(structure, quickly=True)
            self._read_one()
            self._fade_overdue()
        self._note_failure()
        if not self.controller.runner.busy:
            for subject, kind, steps in self._chores():
                if kind not in self._given_up.get(subject, ()):
                    self._running = self.controller.volunteer(steps), subject, kind
                    break

    def _has_moved(self, structure: Structure) -> bool:
        record, stamp = self._workspace.record(structure), structure.stamp()
        earlier, self._stamps[record] = self._stamps.get(record), stamp
        return stamp != earlier

    def _notice_edit(self, structure: Structure, quickly: bool = False) -> None:
        record = self._workspace.record(structure)
        self._workspace.check(structure, fade=False, quickly=quickly)
        if record.analysis and record.analysis.stale:
            self._last_edit = time.monotonic()
            if self._running and self._running[2] != "scores":
                self.controller.runner.interrupt()

    def _read_one(self) -> None:
        """A whole reading is slow, but it alone shows new names, numbers and cells."""
        if (started := time.monotonic()) >= self._next_reading:
            analysed = self._workspace.analyses
            self._unread = [each for each in self._unread if each in analysed] or list(analysed)
            if self._unread:
                self._notice_edit(self._unread.pop())
            self._next_reading = started + _QUICKEST_LOOK + _PATIENCE * (time.monotonic() - started)

    def _fade_overdue(self) -> None:
        now = time.monotonic()
        for record in list(self._workspace.records.values()):
            if not (record.analysis and record.analysis.stale):
                self._stale_since.pop(record.analysis or record, None)
                continue
            since = self._stale_since.setdefault(record.analysis, now)
            if since < math.inf and (now - since > _OVERDUE or not self.follows(record)):
                self._stale_since[record.analysis] = math.inf
                self._workspace.show_scores(record.structure)
                self._workspace.changed()

    def is_catching_up(self, record: Record) -> bool:
        """Whether a stale structure's new scores are so near that the old ones may stay in view."""
        return self.follows(record) and self._stale_since.get(record.analysis or record) != math.inf

    def follows(self, record: Record) -> bool:
        """Whether a stale structure is about to be scored again by itself."""
        analysis, reading = record.analysis, record.reading
        if not (self._workspace.live and analysis and reading) or analysis.scorer.file:
            return False
        return "scores" not in self._given_up.get(reading, ())

    def will_draw(self, analysis: Analysis) -> bool:
        """Whether its maps are drawn unasked, once they are in view."""
        failed = "maps" in self._given_up.get(analysis, ())
        return analysis.map_pairs <= MOST_PAIRS_UNASKED and not failed

    def _note_failure(self) -> None:
        """Work that failed, or that the user cancelled, is not tried again on the same input."""
        if self._running and self._running[0].done:
            (task, subject, kind), self._running = self._running, None
            interrupted = isinstance(task.error, Cancelled) and self.controller.runner.worker.pid
            if task.error and not interrupted:
                self._given_up.setdefault(subject, set()).add(kind)
                self._workspace.changed()

    def _chores(self) -> Iterator[tuple[object, str, Steps[object]]]:
        workspace = self._workspace
        for record in list(workspace.records.values()):
            if record.analysis and record.analysis.stale and self.follows(record):
                yield record.reading, "scores", follow_edit(workspace, record.structure)
        structure, analysis = workspace.current, workspace.analysis
        if not (structure and analysis) or analysis.stale:
            return
        if time.monotonic() - self._last_edit < _SETTLED:
            return
        if workspace.record(structure).validated and not analysis.validation:
            yield analysis, "findings", validated(workspace, structure)
        if self.map_is_visible and not analysis.has_maps and self.will_draw(analysis):
            yield analysis, "maps", draw_maps(workspace, analysis)
        if (pid := self.controller.runner.worker.pid) not in (None, self._warmed):
            self._warmed = pid
            yield analysis, "warming", _warm_up()


def _warm_up() -> Steps[None]:
    yield WorkerJob("warm_up", {})


def _after_pause(started: float) -> float:
    now = time.monotonic()
    return now + min(_PATIENCE * (now - started), _LONGEST_PAUSE)
