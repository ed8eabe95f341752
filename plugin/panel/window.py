"""The panel. It shows the workspace, and turns every click into a command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from deepacc_core.network.registry import DEFAULT_MODEL, NAMED_MODELS

from ..commands import EFFORTS
from ..figure.drawing import Window
from ..figure.style import INK
from ..palettes import PALETTES
from ..state.analysis import Analysis
from ..upkeep import Upkeep
from ..viewer import Structure
from .banners import Banners
from .canvas import Canvas
from .gestures import Gestures
from .menu import ask_to_open, fill_menu
from .pages import ChainsPage, FindingsPage, MapPage, Page, RankingPage, RegionsPage
from .qt import Qt, QtCore, QtWidgets, button, column, combo, label, row, set_items

_OTHER_WEIGHTS = "Other weights…"
_FOLLOW_INTERVAL = 300  # ms between looks at the viewer's selection
_PROFILE_HEIGHT, _UNBOUNDED = 170, 2**24 - 1  # pixels


class Panel(QtWidgets.QWidget):
    """Only one tab is open at a time, so that the map or a table gets all the room there is."""

    def __init__(self, upkeep: Upkeep) -> None:
        super().__init__()
        self.upkeep, self.controller = upkeep, upkeep.controller
        self.workspace, self.gestures = self.controller.workspace, Gestures(self.controller)
        self.selected = np.zeros(0, bool)
        self._structures: list[Structure] = []
        self._current: Structure | None = None
        self._drawn: tuple[object, ...] = ()

        self.banners = Banners(upkeep, lambda: self.gestures.click("score"))
        rows = self._build_choices(), self._build_buttons(), self.banners
        card = self._build_card()
        column(self, *rows, self.tabs, card, stretch=card, margin=4)
        self.workspace.listeners.append(self.refresh)
        QtCore.QTimer(self, interval=_FOLLOW_INTERVAL, timeout=self.follow_viewer).start()
        self.refresh()

    def sizeHint(self) -> Any:
        return QtCore.QSize(500, 560)

    def detach(self) -> None:
        """Call before the widget is destroyed."""
        self.workspace.listeners.remove(self.refresh)
        self.upkeep.map_is_visible = False

    def fill_menu(self, menu: Any) -> None:
        fill_menu(menu, self.controller, self.gestures.chosen)

    def refresh(self) -> None:
        self.banners.refresh()
        self._list_structures()
        self._show_scorer()
        page = self.pages[self.workspace.tab]
        self._open(page)
        page.refresh()
        self._draw(page)
        self._mark_selection()

    def follow_viewer(self) -> None:
        """Mark what is selected in 3D, and list what is open."""
        self.upkeep.map_is_visible = self.isVisible() and self.workspace.tab == "map"
        if self.isVisible() and not self.controller.viewer.is_occupied():
            self.workspace.prune()
            self._list_structures()
            if self.findings.isVisible():
                self.findings.list_maps()
            self._mark_selection()

    def _build_choices(self) -> Any:
        click = self.gestures.click
        self.structures = combo("The structure", self._choose_structure, 10)
        self.models = combo("The network that predicts", self._choose_model, 8)
        tip = "Also read a predicted model's own confidence, from its B-factor column"
        self.confidence = QtWidgets.QCheckBox("Use pLDDT", toolTip=tip)
        self.confidence.clicked.connect(lambda on: click("score", with_confidence=on))
        return row(self.structures, self.models, self.confidence, stretch=self.structures)

    def _build_buttons(self) -> Any:
        click = self.gestures.click
        more = button("More", None, "Palette, reference, report, export", None)
        menu = QtWidgets.QMenu(more)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(lambda: self.fill_menu(menu))
        more.setMenu(menu)
        more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        more.setPopupMode(QtWidgets.QToolButton.ToolButtonPopupMode.InstantPopup)
        self.efforts = combo("How long refinement searches", lambda _: None)
        self.efforts.addItems(EFFORTS)
        effort = self.efforts.currentText
        self.refine = button("Refine", "refine", "", lambda: self.gestures.refine(effort()))
        return row(
            button("Colour", "color", "Colour by accuracy", lambda: click("color")),
            button("Restore", "restore", "Restore earlier colours", lambda: click("restore")),
            self.refine,
            self.efforts,
            None,
            more,
        )

    def _build_card(self) -> Any:
        gestures = self.gestures
        self.canvas = Canvas(
            on_hover=self._hover,
            on_pair=lambda first, second: gestures.click_on("pair", [first, second]),
            on_ranges=lambda ranges: gestures.select(*ranges),
            on_window=self._keep_window,
        )
        self.map = MapPage(gestures, lambda: self.canvas.look_at(None))
        self.findings = FindingsPage(gestures)
        self.pages: dict[str, Page] = {
            "map": self.map,
            "findings": self.findings,
            "regions": RegionsPage(gestures, self.efforts.currentText),
            "chains": ChainsPage(gestures),
            "ranking": RankingPage(gestures),
        }
        self.tabs = QtWidgets.QTabBar(drawBase=False)
        for page in self.pages.values():
            self.tabs.addTab(page.title)
        self.tabs.currentChanged.connect(self._choose_tab)
        self.headline = label()
        self.headline.setStyleSheet(f"background: white; color: {INK}; font: bold; padding: 3px")
        self.headline.setAlignment(Qt.AlignmentFlag.AlignCenter)
        card = QtWidgets.QWidget()
        column(card, self.headline, self.canvas, *self.pages.values()).setSpacing(0)
        return card

    def _open(self, page: Page) -> None:
        self.tabs.setCurrentIndex(list(self.pages.values()).index(page))
        layout, whole = self.canvas.parentWidget().layout(), page.figure == "map"
        for each in self.pages.values():
            each.setVisible(each is page)
        for widget in (self.headline, self.canvas):
            widget.setVisible(bool(page.figure))
        self.canvas.setMaximumHeight(_UNBOUNDED if whole else _PROFILE_HEIGHT)
        layout.setStretchFactor(self.canvas, 1)
        layout.setStretchFactor(page, 0 if whole else 2)
        self.upkeep.map_is_visible = whole and self.isVisible()

    def _draw(self, page: Page) -> None:
        workspace, analysis = self.workspace, self.workspace.analysis
        kind = workspace.map if page.figure == "map" else None
        waits = bool(analysis and not analysis.has_maps and not self.upkeep.will_draw(analysis))
        self.map.draw.setVisible(waits)
        structure = workspace.current
        drawn: tuple[object, ...] = (structure, kind, workspace.palette, waits, analysis)
        if structure and analysis:
            in_view = self._drawn[:2] == drawn[:2]
            if (
                analysis.stale
                and in_view
                and self.upkeep.is_catching_up(workspace.record(structure))
            ):
                return
            drawn += (analysis.stale, analysis.prediction, analysis.truth, analysis.validation)
        unchanged = len(drawn) == len(self._drawn) and all(map(_same, drawn, self._drawn))
        if page.figure and not unchanged:
            self._drawn, self.selected = drawn, np.zeros(0, bool)
            excuse = "Press Draw map" if waits else "Drawing the map…"
            self.canvas.display(analysis, kind, PALETTES[workspace.palette], excuse)
            self.map.readout.describe(None, None, None)
            self.headline.setText(_headline(analysis))

    def _mark_selection(self) -> None:
        structure, drawing = self.workspace.current, self.canvas.drawing
        if (
            structure
            and structure.exists
            and drawing
            and drawing.analysis is self.workspace.analysis
        ):
            reading, rows = drawing.analysis.reading, structure.selected()
            if not drawing.analysis.stale and rows.max(initial=-1) < len(reading.atoms):
                selected = reading.residues_of(rows)
                if not np.array_equal(selected, self.selected):
                    self.selected = selected
                    drawing.mark(selected)
                    self.canvas.draw_idle()
        count = self.selected.sum()
        self.refine.setText(f"Refine {count}" if count else "Refine")
        what = f"the {count} selected residues" if count else "the unreliable regions"
        self.refine.setToolTip(f"Rebuild {what}, as a new object")

    def _list_structures(self) -> None:
        """The list names the structure whose results are shown, or else the user's choice."""
        structures, current = self.controller.viewer.structures(), self.workspace.current
        chosen = self.gestures.structure
        if current is not self._current or chosen not in structures:
            chosen = current if current in structures else next(iter(structures), None)
        self._structures, self._current, self.gestures.structure = structures, current, chosen
        names = [structure.name for structure in structures]
        set_items(self.structures, names, structures.index(chosen) if chosen else -1)

    def _show_scorer(self) -> None:
        scorer = self.workspace.analysis.scorer if self.workspace.analysis else None
        name = Path(scorer.file or scorer.model).name if scorer else DEFAULT_MODEL
        names = list(dict.fromkeys([*NAMED_MODELS, _OTHER_WEIGHTS, name]))
        set_items(self.models, names, names.index(name))
        if not self.controller.runner.busy:
            self.confidence.setChecked(bool(scorer and scorer.with_confidence))

    def _choose_structure(self, index: int) -> None:
        """Until its own results arrive, no other structure's stand under its name."""
        self.workspace.make_current(self._structures[index])
        self.refresh()
        self.gestures.click("score")

    def _choose_model(self, index: int) -> None:
        if index < len(NAMED_MODELS):
            self.gestures.click("score", model=NAMED_MODELS[index])
        elif index == len(NAMED_MODELS) and (path := ask_to_open(self, "Weights", "All files (*)")):
            self.gestures.click("score", model=path)
        self._show_scorer()

    def _choose_tab(self, index: int) -> None:
        if (tab := list(self.pages)[index]) != self.workspace.tab:
            self.workspace.tab = tab
            self.refresh()

    def _hover(self, column: int | None, row: int | None) -> None:
        drawing = self.canvas.drawing
        self.map.readout.describe(drawing.analysis if drawing else None, column, row)
        if not self.map.isVisible():
            self.canvas.setToolTip("" if column is None else self.map.readout.text.text())

    def _keep_window(self, window: Window) -> None:
        self.workspace.figure_window = window


def _same(first: object, second: object) -> bool:
    return first is second or (isinstance(first, str) and first == second)


def _headline(analysis: Analysis | None) -> str:
    if analysis is None:
        return ""
    prediction = analysis.prediction
    between = prediction.interface_lddt
    return (
        f"Predicted Cβ lDDT {prediction.global_lddt:.2f}, {len(analysis.lddt)} residues"
        + ("" if between is None else f"; interfaces {between:.2f}")
        + "; chains alone" * analysis.scorer.alone
    )
