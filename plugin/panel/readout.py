"""What lies under the pointer: two residues, their distance, and that distance's estogram."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deepacc_core.prediction.estogram import BINS, CENTRES, EDGES

from ..figure.style import FAINT, INK, SCALES
from ..state.analysis import Analysis
from ..state.pairs import measure_pair
from .qt import Qt, QtCore, QtGui, QtWidgets, label, row

_HINT = "Click a pair to draw it; drag to select.\nScroll to zoom; Shift-drag to pan."
_LABELLED_EDGES = (-15, -2, 2, 15)


class Histogram(QtWidgets.QWidget):
    """A pair's 15 bins, in the colours of the map."""

    def __init__(self) -> None:
        super().__init__(toolTip="The probability of each error for this pair, in Å")
        self.setFixedSize(10 * BINS + 2, 50)
        self.probabilities: NDArray[np.float32] | None = None
        self._colours = [QtGui.QColor(*rgba) for rgba in SCALES["error"].rgba(CENTRES).tolist()]

    def paintEvent(self, event: Any) -> None:
        if self.probabilities is None:
            return
        painter = QtGui.QPainter(self)
        font = painter.font()
        font.setPixelSize(10)
        painter.setFont(font)
        width, base = self.width() // BINS, self.height() - 14
        painter.setPen(QtGui.QColor(FAINT))
        heights = np.rint(self.probabilities / self.probabilities.max() * (base - 2))
        for index, height in enumerate(heights.astype(int).tolist()):
            painter.setBrush(self._colours[index])
            painter.drawRect(index * width, base - height, width, height)
        painter.setPen(QtGui.QColor(INK))
        marks = {EDGES.tolist().index(edge) + 1.0: _signed(edge, "g") for edge in _LABELLED_EDGES}
        for place, text in (marks | {BINS / 2: "0"}).items():
            box = QtCore.QRectF(place * width - 15, base + 1, 30, 13)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
        side = (
            Qt.AlignmentFlag.AlignLeft
            if heights.argmax() >= BINS // 2
            else Qt.AlignmentFlag.AlignRight
        )
        painter.drawText(QtCore.QRectF(self.rect()), side, f"peak {self.probabilities.max():.0%}")
        painter.end()


class Readout(QtWidgets.QFrame):
    def __init__(self) -> None:
        super().__init__(objectName="readout")
        self.text, self.histogram = label(_HINT), Histogram()
        row(self.text, self.histogram, stretch=self.text, parent=self).setContentsMargins(
            10, 2, 8, 4
        )
        self.setStyleSheet(f"#readout {{background: white}} QLabel {{color: {INK}}}")
        self.setFixedHeight(max(56, 3 * self.fontMetrics().lineSpacing() + 6))
        self.histogram.hide()

    def describe(self, analysis: Analysis | None, column: int | None, row: int | None) -> None:
        self.histogram.probabilities = None
        if analysis is None or column is None:
            lines = [_HINT]
        elif row is None or row == column:
            lines = _residue_lines(analysis, column)
        else:
            pair = measure_pair(analysis, row, column)
            self.histogram.probabilities = pair.histogram
            lines = [
                f"{analysis.label(row)} – {analysis.label(column)}",
                f"{pair.distance:.1f} Å apart",
            ]
            for title, error in (("expected", pair.error), ("true", pair.true_error)):
                lines[1] += "" if error is None else f"; {title} {_signed(error)} Å"
            lines += [pair.verdict] * analysis.has_maps
        self.text.setText("\n".join(lines))
        self.histogram.setVisible(self.histogram.probabilities is not None)
        self.histogram.update()


def _residue_lines(analysis: Analysis, index: int) -> list[str]:
    lines = [analysis.label(index), f"Predicted Cβ lDDT {analysis.lddt[index]:.2f}"]
    beside = ("pLDDT", analysis.prediction.plddt), ("true", analysis.truth and analysis.truth.lddt)
    for title, values in beside:
        if values is not None and not np.isnan(values[index]):
            lines[1] += f"; {title} {values[index]:.2f}"
    if found := analysis.validation:
        tracks = (
            ("fit: backbone {:.2f}", found.backbone_fit),
            ("side chain {:.2f}", found.side_chain_fit),
            ("B {:.0f}", found.b_factors),
        )
        known = [text.format(values[index]) for text, values in tracks if values[index] > -np.inf]
        lines.append(", ".join(known))
    return lines


def _signed(value: float, format: str = ".1f") -> str:
    return f"{round(value, 1) or 0:+{format}}".replace("-", "−")
