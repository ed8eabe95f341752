"""The plugin's whole state: a record for each structure, and what the panel shows."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from deepacc_core.errors import DeepaccError

from ..palettes import DEFAULT_PALETTE, PALETTES
from ..viewer import Structure, Viewer
from .analysis import Analysis
from .reading import AtomReading
from .record import Record
from .results import PoolTable, Proposal


class Notice(NamedTuple):
    text: str
    is_error: bool = False


class Workspace:
    """One for each running viewer. Every method is for the viewer's main thread.

    `fetch_maps` is given to each analysis. `tab` is the page that the panel should show, and
    `finding` the place in the current structure's findings.
    """

    def __init__(self, viewer: Viewer, fetch_maps: Callable[[Analysis], None]) -> None:
        self.viewer, self.fetch_maps = viewer, fetch_maps
        self.listeners: list[Callable[[], None]] = []
        self.live = True
        self.clear()

    def clear(self) -> None:
        """Forget everything, as when a session is closed."""
        self.records: dict[Structure, Record] = {}
        self.current: Structure | None = None
        self.proposal: Proposal | None = None
        self.ranking: PoolTable | None = None
        self.notice: Notice | None = None
        self.finding: int | None = None
        self.palette, self.map, self.tab = DEFAULT_PALETTE, "error", "map"
        self.figure_window: tuple[float, float, float] | None = None
        self.changed()

    def record(self, structure: Structure) -> Record:
        if structure not in self.records:
            self.records[structure] = Record(structure)
        return self.records[structure]

    @property
    def analyses(self) -> dict[Structure, Analysis]:
        return {each.structure: each.analysis for each in self.records.values() if each.analysis}

    @property
    def analysis(self) -> Analysis | None:
        """The one that the panel shows."""
        return self.record(self.current).analysis if self.current else None

    def make_current(self, structure: Structure | None) -> None:
        if structure is not self.current:
            self.current, self.finding = structure, None

    def changed(self) -> None:
        for listener in self.listeners:
            listener()

    def tell(self, text: str) -> None:
        """Say something in both the log and the panel."""
        self.viewer.inform(text)
        self.notice = Notice(text)

    def read(self, structure: Structure, fade: bool = True, quickly: bool = False) -> AtomReading:
        """The structure as it is now. Colours that no longer describe it `fade`."""
        record = self.record(structure)
        earlier, analysis = record.reading, record.analysis
        was_stale = analysis and analysis.stale
        try:
            return record.read(quickly)
        finally:
            if analysis and structure.exists:
                if analysis.stale != was_stale and (fade or was_stale):
                    self.show_scores(structure)
                if analysis.stale != was_stale or record.reading is not earlier:
                    self.changed()

    def check(self, structure: Structure, fade: bool = True, quickly: bool = False) -> None:
        """Notice any edit. Why a structure cannot be read is said when someone asks for scores."""
        with suppress(DeepaccError):
            self.read(structure, fade, quickly)

    def show_scores(self, structure: Structure) -> None:
        self.record(structure).show_scores(PALETTES[self.palette])

    def update_legend(self) -> None:
        painted = any(record.paint.visible for record in self.records.values())
        self.viewer.show_legend(PALETTES[self.palette] if painted else None)

    def prune(self) -> None:
        """Drop what belongs to deleted structures."""
        proposal, ranking = self.proposal, self.ranking
        offered = [proposal.original, proposal.refined] if proposal else []
        ranked = [row.structure for row in ranking.rows] if ranking else []
        known = {*self.records, *offered, *ranked}
        if not (gone := {each for each in known if each and not each.exists}):
            return
        dropped = [self.records.pop(each) for each in gone if each in self.records]
        if proposal and gone.intersection(offered):
            self.proposal = None
            if proposal.original.exists:
                proposal.original.set_shown(True)
        if self.current in gone:
            self.make_current(next(reversed(self.analyses), None))
            self.notice = None
        if ranking:
            rows = [row for row in ranking.rows if row.structure not in gone]
            self.ranking = ranking._replace(rows=rows) if rows else None
        if any(record.paint.earlier for record in dropped):
            self.update_legend()
        self.changed()
