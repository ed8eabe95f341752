"""What the plugin knows about the viewer's structures, and how commands and clicks are run."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from deepacc_core.errors import DeepaccError, describe_error
from deepacc_core.molecule.protein import describe_left_out
from deepacc_core.worker.client import Worker

from .analysis import Analysis, Reading, Source
from .commands import COMMANDS
from .paint import Paint
from .palettes import DEFAULT_PALETTE, PALETTES
from .results import Proposal, Ranking
from .tasks import Cancelled, Job, Runner, Steps, Task
from .viewer import Selection, Structure, Viewer


class Notice(NamedTuple):
    text: str
    is_error: bool = False


class Controller:
    """One for each running viewer. Every method is for the viewer's main thread."""

    def __init__(self, viewer: Viewer, worker: Worker) -> None:
        self.viewer = viewer
        self.listeners: list[Callable[[], None]] = []
        self.runner = Runner(worker, self.changed)
        self.while_waiting: Callable[[], None] = lambda: None
        self.is_waiting = False  # in `call`
        self.reset()

    def reset(self) -> None:
        """Forget everything, as when a session is closed."""
        self.analyses: dict[Structure, Analysis] = {}
        self.paints: dict[Structure, Paint] = {}
        self.current: Structure | None = None
        self.proposal: Proposal | None = None
        self.ranking: Ranking | None = None
        self.notice: Notice | None = None
        self.palette = DEFAULT_PALETTE
        self.map = "error"
        self.figure_window: tuple[float, float, float] | None = None
        self._readings: dict[Structure, Reading] = {}
        self.runner.cancel()
        self.changed()

    @property
    def analysis(self) -> Analysis | None:
        """The one that the panel shows."""
        return self.analyses.get(self.current) if self.current else None

    def changed(self) -> None:
        for listener in self.listeners:
            listener()

    def call(self, verb: str, selections: Sequence[Selection], **options: Any) -> Any:
        """Run a command to its end, and return its value or raise its error."""
        task = self._start(verb, selections, options, report=False)
        self.is_waiting = True
        try:
            while not task.done:
                self.runner.poll(0.02)
                self.while_waiting()
        except KeyboardInterrupt:
            self.runner.cancel()
            raise
        finally:
            self.is_waiting = False
        if task.error:
            raise task.error
        return task.value

    def launch(self, verb: str, selections: Sequence[Selection], **options: Any) -> None:
        """Start a command and return. `runner.poll` carries it on; an error is shown."""
        self._start(verb, selections, options, report=True)

    def click(self, verb: str, selections: Sequence[Selection] = (), **options: Any) -> None:
        """Launch a command for a button or a menu, and log how to type it."""
        self.viewer.log_command(verb, selections, **options)
        self.launch(verb, selections, **options)

    def tell(self, text: str) -> None:
        """Say something in both the log and the panel."""
        self.viewer.inform(text)
        self.notice = Notice(text)

    def read(self, structure: Structure) -> Reading:
        """The structure as it is now. Its analysis is marked as stale, or as good again."""
        if not structure.exists:
            raise DeepaccError("the structure has been deleted")
        atoms, reading = structure.atoms(), self._readings.get(structure)
        if (
            reading is None
            or reading.protein.name != structure.name
            or not reading.has_atoms(atoms)
        ):
            self._readings.pop(structure, None)
            try:
                reading = self._readings[structure] = Reading(structure.name, atoms)
            finally:
                self._follow(structure)
        return reading

    def scored(self, structure: Structure, source: Source | None = None) -> Steps[Analysis]:
        """An analysis of the structure as it is now, from `source` or as last time."""
        reading, earlier = self.read(structure), self.analyses.get(structure)
        if earlier and not earlier.stale:
            if source is None or (source == earlier.source and source == Source(source.model)):
                return earlier
        elif earlier and source is None and not earlier.source.file:
            source = earlier.source
        source = source or Source()
        result = yield Job("score", reading.message() | source._asdict())
        now = self.read(structure)
        if not reading.scores_like(now):
            raise DeepaccError(f"{structure.name} changed while it was being scored; try again")
        analysis = self.analyses[structure] = Analysis.from_message(now, source, result)
        self.show_scores(structure)
        self.viewer.inform(
            f"{structure.name}: predicted Cβ lDDT {analysis.prediction.global_lddt:.2f} "
            f"over {len(analysis.lddt)} residues ({analysis.prediction.model})"
        )
        left_out = describe_left_out(now.protein.left_out)
        if left_out and (
            earlier is None or earlier.reading.protein.left_out != now.protein.left_out
        ):
            self.viewer.inform(f"{structure.name}: not scored: {left_out}")
        return analysis

    def paint(self, structure: Structure) -> Paint:
        return self.paints.setdefault(structure, Paint(structure))

    def show_scores(self, structure: Structure) -> None:
        """Bring a structure's paint and attribute into line with its analysis."""
        analysis = self.analyses[structure]
        if analysis.stale:
            self.paint(structure).fade()
            structure.publish(None)
        else:
            scores = analysis.reading.per_atom(analysis.lddt)
            self.paint(structure).apply(scores, PALETTES[self.palette], refresh=True)
            structure.publish(scores)

    def update_legend(self) -> None:
        painted = any(paint.visible for paint in self.paints.values())
        self.viewer.show_legend(PALETTES[self.palette] if painted else None)

    def check(self, structure: Structure) -> None:
        """Notice any edit to a structure."""
        try:
            self.read(structure)
        except DeepaccError:
            return  # it is stale now; the cause is reported when someone asks for scores

    def prune(self) -> None:
        """Drop what belongs to deleted structures."""
        known = {*self.analyses, *self._readings, *(self.proposal[:2] if self.proposal else ())}
        known.update(row.structure for row in (self.ranking.rows if self.ranking else ()))
        if not (gone := {structure for structure in known if not structure.exists}):
            return
        was_painted = any(structure in self.paints for structure in gone)
        for structure in gone:
            for table in (self.analyses, self.paints, self._readings):
                table.pop(structure, None)
        if self.current in gone:
            self.current, self.notice = next(reversed(self.analyses), None), None
        if self.proposal and gone.intersection(self.proposal[:2]):
            self.proposal = None
        if self.ranking:
            rows = [row for row in self.ranking.rows if row.structure not in gone]
            self.ranking = self.ranking._replace(rows=rows) if rows else None
        if was_painted:
            self.update_legend()
        self.changed()

    def _follow(self, structure: Structure) -> None:
        if (analysis := self.analyses.get(structure)) is None:
            return
        reading = self._readings.get(structure)
        stale = reading is None or not analysis.reading.scores_like(reading)
        if reading and not stale:
            analysis.follow(reading)
        if stale != analysis.stale:
            analysis.stale = stale
            self.show_scores(structure)
            if stale:
                self.viewer.warn(f"{structure.name} has changed, so its scores are out of date")
        self.changed()

    def _start(
        self, verb: str, selections: Sequence[Selection], options: dict[str, Any], report: bool
    ) -> Task:
        def end(task: Task) -> None:
            if isinstance(task.error, Cancelled):
                self.notice = Notice("Cancelled. Nothing was changed.")
            elif task.error:
                self.notice = Notice(describe_error(task.error), is_error=True)
                if report:
                    self.viewer.warn(self.notice.text)
                    if not isinstance(task.error, DeepaccError | OSError):
                        traceback.print_exception(task.error)
            self.changed()

        self.prune()
        self.notice = None
        return self.runner.start(COMMANDS[verb].steps(self, selections, options), end)
