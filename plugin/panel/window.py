"""The panel. It shows the controller's state, and turns every click into a command."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deepacc_core.errors import DeepaccError
from deepacc_core.network.registry import NAMED_MODELS

from ..analysis import Analysis
from ..commands import EFFORTS
from ..controller import Controller
from ..figure import Window
from ..palettes import PALETTES
from ..viewer import Selection, Structure
from .banners import Banners
from .canvas import Canvas
from .menu import ask_to_open, fill_menu
from .qt import Qt, QtCore, QtWidgets, button, label, row
from .readout import Readout, touches
from .table import Cell, Table

_MAP_TITLES = {"error": "Signed error", "confidence": "Confidence", "contact": "Contacts"}
_OTHER_WEIGHTS = "Other weights…"
_FOLLOW_INTERVAL = 300  # ms between looks at the viewer's selection


class Panel(QtWidgets.QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller
        self.selected = np.zeros(0, bool)
        self._structures: list[Structure] = []
        self._drawn: tuple[object, ...] = ()
        self._current: Structure | None = None
        self._ranking: object = None

        self.banners = Banners(controller, lambda: self._click("map"))
        splitter = QtWidgets.QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self._build_plots())
        splitter.addWidget(self._build_tables())
        splitter.setStretchFactor(0, 1)
        splitter.setSizes([560, 170])
        layout = QtWidgets.QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 6)
        layout.setSpacing(5)
        for part in (self._build_choices(), self._build_buttons(), self.banners):
            layout.addLayout(part)
        layout.addWidget(splitter, 1)

        controller.listeners.append(self.refresh)
        QtCore.QTimer(self, interval=_FOLLOW_INTERVAL, timeout=self.follow_viewer).start()
        self.refresh()

    def sizeHint(self) -> Any:
        return QtCore.QSize(480, 820)

    def detach(self) -> None:
        """Call before the widget is destroyed."""
        self.controller.listeners.remove(self.refresh)

    def fill_menu(self, menu: Any) -> None:
        fill_menu(menu, self.controller, self._chosen())

    def refresh(self) -> None:
        controller, analysis = self.controller, self.controller.analysis
        self.banners.refresh()
        self._list_structures()
        self.maps.setCurrentText(_MAP_TITLES[controller.map])
        self._list_ranking()
        # The references in this tuple keep the ids in it from being reused.
        drawn: tuple[object, ...] = (analysis, controller.map, controller.palette)
        if analysis:
            drawn += (analysis.stale, analysis.reading.residues, id(analysis.truth), analysis.truth)
        if drawn[:6] != self._drawn[:6]:
            self._drawn, self.selected = drawn, np.zeros(0, bool)
            self.canvas.display(analysis, controller.map, PALETTES[controller.palette])
            self.readout.describe(None, None, None)
            self.headline.setText(_headline(analysis))
            self.regions.fill(_region_rows(analysis) if analysis else [])
            self._name_model()
            self._advise()

    def follow_viewer(self) -> None:
        """Mark what is selected in 3D, and list what is open."""
        if not self.isVisible() or self.controller.viewer.is_occupied():
            return
        self._list_structures()
        structure, drawing = self.controller.current, self.canvas.drawing
        if not (structure and drawing and structure.exists) or drawing.analysis.stale:
            return
        reading, rows = drawing.analysis.reading, structure.selected()
        if rows.max(initial=-1) < len(reading.atoms):
            selected = reading.residues_of(rows)
            if not np.array_equal(selected, self.selected):
                self.selected = selected
                drawing.mark(selected)
                self.canvas.draw_idle()
                self._advise()

    def _build_choices(self) -> Any:
        self.structures = QtWidgets.QComboBox(toolTip="The structure", minimumContentsLength=10)
        self.structures.setSizeAdjustPolicy(
            QtWidgets.QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.structures.activated.connect(lambda _: self._click("map"))
        self.models = QtWidgets.QComboBox(toolTip="The network that predicts")
        self.models.activated.connect(self._choose_model)
        self.maps = QtWidgets.QComboBox(toolTip="What the map shows")
        self.maps.addItems(_MAP_TITLES.values())
        self.maps.activated.connect(lambda at: self._click("map", show=list(_MAP_TITLES)[at]))
        return row(self.structures, self.models, self.maps, stretch=self.structures)

    def _build_buttons(self) -> Any:
        more = button("More", None, "Palette, reference, figure, export", None)
        menu = QtWidgets.QMenu(more)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(lambda: self.fill_menu(menu))
        more.setMenu(menu)
        more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        more.setPopupMode(QtWidgets.QToolButton.ToolButtonPopupMode.InstantPopup)
        return row(
            button("Colour", "color", "Colour by accuracy", lambda: self._click("color")),
            button("Restore", "restore", "Restore earlier colours", lambda: self._click("restore")),
            button(
                "Worst pairs", "pairs", "Draw the worst distances", lambda: self._click("worst")
            ),
            None,
            button("Fit", "fit", "Show the whole map", lambda: self.canvas.look_at(None)),
            more,
        )

    def _build_plots(self) -> Any:
        self.headline = label()
        self.headline.setStyleSheet("background: white; color: #2b3440; padding: 6px 8px 0 8px")
        self.headline.setAlignment(Qt.AlignmentFlag.AlignCenter)
        font = self.headline.font()
        font.setBold(True)
        self.headline.setFont(font)
        self.readout = Readout()
        self.canvas = Canvas(self._hover, self._draw_pair, self._select, self._keep_window)
        card = QtWidgets.QFrame(frameShape=QtWidgets.QFrame.Shape.StyledPanel)
        layout = QtWidgets.QVBoxLayout(card)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget in (self.headline, self.canvas, self.readout):
            layout.addWidget(widget, int(widget is self.canvas))
        return card

    def _build_tables(self) -> Any:
        self.regions = Table(["Residues", "Length", "Cβ lDDT", "Touches"], 3, self._visit_region)
        self.advice = label()
        self.efforts = QtWidgets.QComboBox(toolTip="How long refinement searches")
        self.efforts.addItems(EFFORTS)
        refine = button("Refine", "refine", "Rebuild these residues as a new object", self._refine)
        self.pool = Table(["Rank", "Model", "GDT-TS", "lDDT"], 1, self._visit_model)
        rank = button("Rank", "rank", "Rank all open models", lambda: self.controller.click("rank"))
        note = label("Predicted scores. Click a model to show it.")
        self.tabs = QtWidgets.QTabWidget()
        for title, table, footer in (
            ("Unreliable regions", self.regions, (self.advice, self.efforts, refine)),
            ("Ranking", self.pool, (note, rank)),
        ):
            page = QtWidgets.QWidget()
            layout = QtWidgets.QVBoxLayout(page)
            layout.setContentsMargins(4, 4, 4, 4)
            layout.setSpacing(4)
            layout.addWidget(table)
            layout.addLayout(row(*footer, stretch=footer[0]))
            self.tabs.addTab(page, title)
        return self.tabs

    def _list_structures(self) -> None:
        structures, combo = self.controller.viewer.structures(), self.structures
        names = [structure.name for structure in structures]
        listed = [combo.itemText(index) for index in range(combo.count())]
        current = self.controller.current
        if (structures, names, current) != (self._structures, listed, self._current):
            self._structures, self._current = structures, current
            combo.clear()
            combo.addItems(names)
            if current in structures:
                combo.setCurrentIndex(structures.index(current))
            self._list_ranking()

    def _list_ranking(self) -> None:
        ranking = self.controller.ranking
        self.pool.fill(
            [
                [(str(place), place), each.name, (f"{gdt:.3f}", gdt), (f"{lddt:.3f}", lddt)]
                for place, (each, gdt, lddt) in enumerate(ranking.rows if ranking else (), 1)
            ]
        )
        if ranking is not self._ranking:
            self._ranking = ranking
            self.tabs.setCurrentIndex(int(ranking is not None))

    def _name_model(self) -> None:
        source = self.controller.analysis.source if self.controller.analysis else None
        name = Path(source.file or source.model).name[:16] if source else NAMED_MODELS[0]
        self.models.clear()
        self.models.addItems(
            [*NAMED_MODELS, _OTHER_WEIGHTS, *([] if name in NAMED_MODELS else [name])]
        )
        self.models.setCurrentText(name)

    def _advise(self) -> None:
        analysis = self.controller.analysis
        if count := self.selected.sum():
            advice = f"{count} selected residue{'s' * int(count > 1)}"
        elif analysis and not analysis.regions:
            advice = "No region looks unreliable."
        else:
            advice = "All unreliable regions" if analysis else ""
        self.advice.setText(advice)

    def _chosen(self) -> list[Selection]:
        chosen = self._structures[max(self.structures.currentIndex(), 0) :][:1]
        return [Selection(structure) for structure in chosen if structure.exists]

    def _click(self, verb: str, **options: Any) -> None:
        self.controller.click(verb, self._chosen(), **options)

    def _residues(self, residues: NDArray[np.bool_]) -> Selection | None:
        """Residues of the drawn analysis as atoms; None if it no longer fits its structure."""
        structure, analysis = self.controller.current, self.controller.analysis
        with suppress(DeepaccError):
            if structure and analysis:
                reading = self.controller.read(structure)
                if reading.residues == analysis.reading.residues:
                    return Selection(structure, reading.rows_of(residues))
        return None

    def _choose_model(self, index: int) -> None:
        if index < len(NAMED_MODELS):
            self._click("map", model=NAMED_MODELS[index])
        elif index == len(NAMED_MODELS) and (path := ask_to_open(self, "Weights", "All files (*)")):
            self._click("map", model=path)
        self._name_model()

    def _hover(self, column: int | None, row: int | None) -> None:
        self.readout.describe(self.controller.analysis, column, row)

    def _keep_window(self, window: Window) -> None:
        self.controller.figure_window = window

    def _draw_pair(self, first: int, second: int) -> None:
        assert self.controller.analysis
        ends = (range(index, index + 1) for index in (first, second))
        if selection := self._residues(self.controller.analysis.mask(*ends)):
            self.controller.click("pair", [selection])

    def _select(self, ranges: list[range], zoom: bool = False) -> None:
        assert self.controller.analysis
        if selection := self._residues(self.controller.analysis.mask(*ranges)):
            viewer = self.controller.viewer
            for verb, action in [("select", viewer.select), ("zoom", viewer.zoom)][: 1 + zoom]:
                viewer.log_command(verb, [selection])
                action(selection)
            self.follow_viewer()

    def _visit_region(self, index: int) -> None:
        assert self.controller.analysis
        self._select([self.controller.analysis.regions[index]], zoom=True)

    def _visit_model(self, index: int) -> None:
        assert self.controller.ranking
        self.controller.click("show", [Selection(self.controller.ranking.rows[index].structure)])

    def _refine(self) -> None:
        """Refine what is selected in 3D; with nothing selected, the unreliable regions."""
        for structure, _ in self._chosen():
            self.controller.check(structure)
            rows = structure.selected()
            selection = Selection(structure, rows if len(rows) else None)
            self.controller.click("refine", [selection], effort=self.efforts.currentText())


def _headline(analysis: Analysis | None) -> str:
    if analysis is None:
        return ""
    mean, count = analysis.prediction.global_lddt, len(analysis.lddt)
    return f"Predicted Cβ lDDT {mean:.2f} over {count} residues"


def _region_rows(analysis: Analysis) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for region in analysis.regions:
        first, last = (analysis.reading.residues[region[end]] for end in (0, -1))
        mean = float(analysis.lddt[region].mean())
        span = f"{first.label}–{last.number}{last.insertion}"
        size = len(region)
        rows.append(
            [
                (span, region.start),
                (str(size), size),
                (f"{mean:.2f}", mean),
                touches(analysis, region),
            ]
        )
    return rows
