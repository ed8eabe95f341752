"""A read-only table that sorts by any column and reports clicks on its rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from .qt import Qt, QtWidgets

_ROW, _KEY = Qt.ItemDataRole.UserRole, int(Qt.ItemDataRole.UserRole) + 1
Cell = str | tuple[str, float]
"""Text, or text with the number by which it sorts."""


class _Item(QtWidgets.QTreeWidgetItem):
    def __lt__(self, other: Any) -> bool:
        column = self.treeWidget().sortColumn()
        return self.data(column, _KEY) < other.data(column, _KEY)


class Table(QtWidgets.QTreeWidget):
    """Rows are always identified by their place in what `fill` was given."""

    def __init__(
        self, headings: Sequence[str], widest: int, on_click: Callable[[int], None]
    ) -> None:
        super().__init__(rootIsDecorated=False, uniformRowHeights=True, alternatingRowColors=True)
        self._headings: Sequence[str] = ()
        self._widest = widest
        self.set_headings(headings)
        self.setSortingEnabled(True)
        self.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.setMinimumHeight(50)
        self._rows: Sequence[Sequence[Cell]] = []
        self.itemClicked.connect(lambda item, _: on_click(item.data(0, _ROW)))
        self.itemActivated.connect(lambda item, _: on_click(item.data(0, _ROW)))

    def set_headings(self, headings: Sequence[str]) -> None:
        if headings == self._headings:
            return
        self._headings, modes = headings, QtWidgets.QHeaderView.ResizeMode
        self.setColumnCount(len(headings))
        self.setHeaderLabels(headings)
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(28)
        self.header().setSectionResizeMode(modes.ResizeToContents)
        self.header().setSectionResizeMode(self._widest, modes.Stretch)

    @property
    def chosen(self) -> int | None:
        return next((item.data(0, _ROW) for item in self.selectedItems()), None)

    def choose(self, place: int | None) -> None:
        """Highlight a row, without reporting a click."""
        if place != self.chosen:
            items = map(self.topLevelItem, range(self.topLevelItemCount()))
            self.setCurrentItem(next((each for each in items if each.data(0, _ROW) == place), None))

    def fill(self, rows: Sequence[Sequence[Cell]]) -> None:
        if rows == self._rows:
            return
        self._rows = rows
        self.clear()
        for place, cells in enumerate(rows):
            item = _Item()
            item.setData(0, _ROW, place)
            for column, cell in enumerate(cells):
                text, key = (cell, cell) if isinstance(cell, str) else cell
                item.setText(column, text)
                item.setToolTip(column, f"<p>{escape(text)}</p>")
                item.setData(column, _KEY, key)
            self.addTopLevelItem(item)


def score_cell(score: float | None, digits: int = 2) -> Cell:
    return ("–", -1.0) if score is None or score != score else (f"{score:.{digits}f}", score)


def count_cell(count: int) -> Cell:
    return str(count), count
