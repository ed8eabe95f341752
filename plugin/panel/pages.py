"""The panel's tabs. Each lies under the figure, and says how much of the figure it wants."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from deepacc_core.refinement.gaps import Gap, find_gaps
from deepacc_core.validation import Finding

from ..actions.density import NO_MAP
from ..actions.findings import count_findings
from ..state.analysis import Analysis
from ..viewer import Selection
from .gestures import Gestures
from .menu import ask_to_open
from .qt import QtWidgets, button, column, combo, icon_button, label, row, set_items
from .readout import Readout
from .table import Cell, Table, count_cell, score_cell

_MAP_TITLES = {
    "error": "Signed error",
    "stretched": "Signed error, stretched",
    "confidence": "Confidence",
    "contact": "Contacts",
}
_MAP_FILES = "Maps (*.mtz *.cif *.ent *.ccp4 *.map *.mrc *.gz);;All files (*)"
_MOST_REASONS = 4
_SEQUENCE_FILES = "FASTA, or a structure with its sequence (*)"


class Page(QtWidgets.QWidget):
    """`figure` is "map" for all of it, "profile" for the profile alone, or "" for none."""

    title, figure = "", "profile"

    def __init__(self, gestures: Gestures) -> None:
        super().__init__()
        self.gestures, self.workspace = gestures, gestures.workspace

    def refresh(self) -> None:
        raise NotImplementedError


class MapPage(Page):
    title, figure = "Map", "map"

    def __init__(self, gestures: Gestures, fit: Callable[[], None]) -> None:
        super().__init__(gestures)
        self.readout = Readout()
        self.kinds = combo("What the map shows", self._choose)
        self.draw = button("Draw map", "map", "Draw it now", lambda: gestures.click("map"))
        worst = button("Worst pairs", "pairs", "Draw the worst distances", self._draw_worst)
        controls = row(self.kinds, button("Fit", "fit", "Show it all", fit), None, self.draw, worst)
        column(self, self.readout, controls)

    def refresh(self) -> None:
        set_items(self.kinds, [*_MAP_TITLES.values()], [*_MAP_TITLES].index(self.workspace.map))

    def _choose(self, index: int) -> None:
        self.gestures.click("map", show=[*_MAP_TITLES][index])

    def _draw_worst(self) -> None:
        self.gestures.click("worst")


class FindingsPage(Page):
    title = "Findings"

    def __init__(self, gestures: Gestures) -> None:
        super().__init__(gestures)
        click = gestures.click
        self.table = Table(
            ["", "Place", "Level", "Why"], 3, lambda at: click("next", number=at + 1)
        )
        self.reason = label(wrap=True)
        self.maps = combo("The density map to check against", self._choose_map, 8)
        self._map_names: list[str] = []
        controls = row(
            self.maps,
            button("Validate", "validate", "List what is wrong", lambda: click("validate")),
            icon_button("previous", "Previous", lambda: click("previous")),
            button("Next", "next", "Go to the next finding", lambda: click("next")),
            stretch=self.maps,
        )
        column(self, controls, self.table, self.reason, stretch=self.table)

    def refresh(self) -> None:
        analysis, at = self.workspace.analysis, self.workspace.finding
        validation = analysis.validation if analysis and not analysis.stale else None
        findings = validation.findings if validation else ()
        self.table.fill(
            [
                [count_cell(k), (each.place, each.residues[0]), each.level, each.text]
                for k, each in enumerate(findings, 1)
            ]
        )
        at = at if at is not None and at < len(findings) else None
        self.table.choose(at)
        if at is not None:
            self.reason.setText(_explain(findings[at]))
        elif validation:
            self.reason.setText(
                " ".join([f"{count_findings(validation)}.".capitalize(), *validation.notes])
            )
        else:
            self.reason.setText("Choose a map, if you have one, and press Validate.")
        self.list_maps()

    def list_maps(self) -> None:
        structure = self.gestures.structure
        record = self.workspace.records.get(structure) if structure else None
        titles = {NO_MAP: "No map"} | self.workspace.viewer.density_maps()
        in_use = record.density.name if record and record.density else NO_MAP
        titles.setdefault(in_use, Path(in_use).name)
        self._map_names = list(titles)
        set_items(self.maps, [*titles.values(), "Map file…"], self._map_names.index(in_use))

    def _choose_map(self, index: int) -> None:
        listed = self._map_names[index : index + 1]
        if name := listed[0] if listed else ask_to_open(self, "Density map", _MAP_FILES):
            self.gestures.click("validate", map=name)
        self.list_maps()


class RegionsPage(Page):
    title = "Regions"

    def __init__(self, gestures: Gestures, effort: Callable[[], str]) -> None:
        super().__init__(gestures)
        self._effort, self._gaps, self._shown = effort, list[Gap](), object()
        self.regions = Table(["Unreliable region", "Residues", "Cβ lDDT"], 0, self._visit_region)
        self.gaps = Table(["Gap", "Sequence"], 0, self._visit_gap)
        self.build = button("Build", "refine", "Build the residues of this gap", self._build)
        column(self, self.regions, self.gaps, row(None, self.build), stretch=self.regions)

    def refresh(self) -> None:
        analysis = self.workspace.analysis
        if (shown := analysis and (analysis.reading, analysis.regions)) == self._shown:
            return
        self._shown, self._gaps = shown, []
        self.regions.fill(_region_rows(analysis) if analysis else [])
        if analysis:
            reading = analysis.reading
            self._gaps = list(find_gaps(reading.protein, reading.sequences or None))
        self.gaps.fill(
            [[(gap.label, k), _shortened(gap.sequence)] for k, gap in enumerate(self._gaps)]
        )
        self.gaps.choose(0)
        for widget in (self.gaps, self.build):
            widget.setVisible(bool(self._gaps))

    def _visit_region(self, index: int) -> None:
        assert self.workspace.analysis
        self.gestures.select(self.workspace.analysis.regions[index], zoom=True)

    def _flanks(self, gap: Gap) -> list[int]:
        assert self.workspace.analysis
        after = int(self.workspace.analysis.starts[gap.chain]) + gap.position
        return [after - 1, after]

    def _visit_gap(self, index: int) -> None:
        self.gestures.select(self._flanks(self._gaps[index]), zoom=True)

    def _build(self) -> None:
        gap, options = self._gaps[self.gaps.chosen or 0], {"effort": self._effort()}
        if not gap.sequence:
            options["sequence"] = ask_to_open(self, "The chain's sequence", _SEQUENCE_FILES)
        if all(options.values()):
            self.gestures.click_on("refine", self._flanks(gap), **options)


class ChainsPage(Page):
    title = "Chains"

    def __init__(self, gestures: Gestures) -> None:
        super().__init__(gestures)
        self.table = Table(["Chain or interface", "Residues", "Predicted lDDT"], 0, self._visit)
        self._members: list[tuple[int, ...]] = []
        column(self, self.table)

    def refresh(self) -> None:
        rows: list[list[Cell]] = []
        self._members = []
        if analysis := self.workspace.analysis:
            chains, interfaces = analysis.prediction.chains, analysis.prediction.interfaces
            names = [chain.residues[0].chain or f"({k + 1})" for k, chain in enumerate(chains)]
            for k, chain in enumerate(chains):
                mean = score_cell(float(chain.lddt.mean()))
                rows.append([(f"Chain {names[k]}", k), count_cell(len(chain)), mean])
            for each in interfaces:
                title = "Interface {}–{}".format(*(names[k] for k in each.chains))
                rows.append([(title, len(rows)), ("", 0), score_cell(each.lddt)])
            self._members = [(k,) for k in range(len(chains))] + [i.chains for i in interfaces]
        self.table.fill(rows)

    def _visit(self, index: int) -> None:
        assert self.workspace.analysis
        starts = self.workspace.analysis.starts
        chains = (range(starts[k], starts[k + 1]) for k in self._members[index])
        self.gestures.select(*chains, zoom=True)


class RankingPage(Page):
    title, figure = "Ranking", ""

    def __init__(self, gestures: Gestures) -> None:
        super().__init__(gestures)
        self.table = Table(["", "Model"], 1, self._visit)
        click: Any = gestures.controller.click
        rank = button("Rank", "rank", "Rank all open models", lambda: click("rank"))
        note = label("Predicted scores. Click a model to show it, laid on the first.", wrap=True)
        column(self, self.table, row(note, rank, stretch=note), stretch=self.table)

    def refresh(self) -> None:
        ranking = self.workspace.ranking
        titles, rows = (ranking.titles, ranking.rows) if ranking else ([], [])
        # Headings of several words take two lines, to leave the width to the models' names.
        self.table.set_headings(["", "Model", *(title.replace(" ", "\n", 1) for title in titles)])
        self.table.fill(
            [
                [count_cell(place), each.name, *(score_cell(score, 3) for score in scores)]
                for place, (each, scores) in enumerate(rows, 1)
            ]
        )

    def _visit(self, index: int) -> None:
        assert self.workspace.ranking
        model = self.workspace.ranking.rows[index].structure
        self.gestures.controller.click("show", [Selection(model)])


def _region_rows(analysis: Analysis) -> list[list[Cell]]:
    return [
        [
            (analysis.span(region), region.start),
            count_cell(len(region)),
            score_cell(float(analysis.lddt[region].mean())),
        ]
        for region in analysis.regions
    ]


def _shortened(sequence: str) -> str:
    return sequence if len(sequence) <= 14 else f"{sequence[:6]}…{sequence[-6:]}"


def _explain(finding: Finding) -> str:
    lines = [f"• {reason.text}" for reason in finding.reasons[:_MOST_REASONS]]
    if (more := len(finding.reasons) - _MOST_REASONS) > 0:
        lines.append(f"and {more} more: point at the row to read them")
    return "\n".join(lines)
