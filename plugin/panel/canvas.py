"""The figure as a widget: hover, click, drag, zoom and pan."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure

from ..figure.drawing import ErrorFigure, Window
from ..figure.style import INK, SELECTED
from ..palettes import Palette
from ..state.analysis import Analysis
from .qt import Qt, QtCore, QtGui

_CLICK_SLACK = 4  # pixels that the pointer may move in a click
_ZOOM_STEP = 1.3
_REST = 120  # ms without movement, after which the labels catch up


class Spot(NamedTuple):
    """A point under the pointer. On the profile, `row` is None."""

    axes: Axes
    pixel: tuple[float, float]
    column: int
    row: int | None


class Canvas(FigureCanvasQTAgg):
    """Reports gestures in residues. The crosshair and box are painted by Qt, with no redraw."""

    def __init__(
        self,
        on_hover: Callable[[int | None, int | None], None],
        on_pair: Callable[[int, int], None],
        on_ranges: Callable[[list[range]], None],
        on_window: Callable[[Window], None],
    ) -> None:
        super().__init__(Figure(figsize=(4.6, 4.8), dpi=96))
        self.setMinimumSize(300, 110)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # typing stays with the viewer's prompt
        self.drawing: ErrorFigure | None = None
        self._on_hover, self._on_pair = on_hover, on_pair
        self._on_ranges, self._on_window = on_ranges, on_window
        self._hover: Spot | None = None
        self._press: Spot | None = None
        self._panned_from: Window | None = None
        self._settle = QtCore.QTimer(self, singleShot=True, interval=_REST, timeout=self.draw_idle)
        self.mpl_connect("resize_event", self._resized)
        self.mpl_connect("scroll_event", self._scrolled)
        self.mpl_connect("button_press_event", self._pressed)
        self.mpl_connect("motion_notify_event", self._moved)
        self.mpl_connect("button_release_event", self._released)
        self.mpl_connect("figure_leave_event", self._left)

    def display(
        self, analysis: Analysis | None, kind: str | None, palette: Palette, excuse: str = ""
    ) -> None:
        """Draw an analysis. The zoom is kept while the residues stay the same."""
        earlier, self.drawing, self._hover, self._press = self.drawing, None, None, None
        if analysis:
            self.drawing = ErrorFigure(self.figure, analysis, kind, palette, excuse)
            same = earlier and earlier.analysis.reading.residues == analysis.reading.residues
            self.look_at(earlier.window if earlier and same else None)
        else:
            self.figure.clear()
            hint = "Choose a structure and press Colour."
            self.figure.text(0.5, 0.5, hint, ha="center", color=INK, fontsize=9)
            self.draw_idle()

    def look_at(self, window: Window | None) -> None:
        """Show a part of the map; all of it for None."""
        if self.drawing:
            self.drawing.look_at(window or (-0.5, -0.5, self.drawing.size))
            self._on_window(self.drawing.window)
            self.draw_idle()

    def glide_to(self, window: Window) -> None:
        """As `look_at`, but quick enough to follow the pointer."""
        if self.drawing:
            self.drawing.look_at(window)
            self._on_window(self.drawing.window)
            self.drawing.draw_data()
            self.update()
            self._settle.start()

    def point(self, axes: Axes, x: float, y: float) -> Any:
        """Where a point in the data of `axes` lies in this widget."""
        across, up = axes.transData.transform((x, y))
        ratio = self.device_pixel_ratio
        return QtCore.QPointF(across / ratio, (self.figure.bbox.height - up) / ratio)

    def paintEvent(self, event: Any) -> None:
        super().paintEvent(event)
        if not (self.drawing and (hover := self._hover)):
            return
        painter = QtGui.QPainter(self)
        if self._press and not self._panned_from:
            colour = QtGui.QColor(SELECTED)
            painter.setPen(colour)
            colour.setAlpha(50)
            painter.setBrush(colour)
            painter.drawRect(self._box(hover.axes, *self._ranges(self._press, hover)))
        else:
            column = range(hover.column, hover.column + 1)
            shade = QtGui.QColor(43, 52, 64, 70)
            for axes in self.drawing.data_axes:
                painter.fillRect(self._box(axes, column), shade)
                if hover.row is not None and axes in self.drawing.map_axes:
                    painter.fillRect(self._box(axes, None, range(hover.row, hover.row + 1)), shade)
        painter.end()

    def _box(self, axes: Axes, columns: range | None, rows: range | None = None) -> Any:
        """The rectangle of these residues, at least a pixel wide; None spans the axes."""
        xs, ys = (
            np.clip([span.start - 0.5, span.stop - 0.5], min(limits), max(limits))
            if span
            else limits
            for span, limits in ((columns, axes.get_xlim()), (rows, axes.get_ylim()))
        )
        corners = (self.point(axes, x, y) for x, y in zip(xs, ys, strict=True))
        box = QtCore.QRectF(*corners).normalized()
        box.setSize(box.size().expandedTo(QtCore.QSizeF(1, 1)))
        return box

    @staticmethod
    def _ranges(start: Spot, end: Spot) -> list[range]:
        pairs = [(start.column, end.column), (start.row, end.row)]
        return [
            range(min(a, b), max(a, b) + 1) for a, b in pairs if a is not None and b is not None
        ]

    def _spot(self, event: Any) -> Spot | None:
        """During a drag, the pointer is held to the axes where the drag began."""
        axes = self._press.axes if self._press else event.inaxes
        if not self.drawing or axes not in self.drawing.data_axes:
            return None
        x, y = axes.transData.inverted().transform((event.x, event.y))
        left, top, side = self.drawing.window
        column, row = (
            round(min(max(at, edge + 1e-3), edge + side - 1e-3))
            for at, edge in ((x, left), (y, top))
        )
        return Spot(
            axes, (event.x, event.y), column, row if axes in self.drawing.map_axes else None
        )

    def _resized(self, event: Any) -> None:
        if self.drawing:
            self.drawing.arrange()

    def _scrolled(self, event: Any) -> None:
        if self.drawing and (spot := self._spot(event)):
            _, top, side = self.drawing.window
            # A touchpad reports pixels where a wheel reports notches.
            factor = _ZOOM_STEP ** float(np.clip(event.step, -1, 1))
            row = top + side / 2 if spot.row is None else spot.row
            self.glide_to(self.drawing.zoomed(factor, spot.column, row))

    def _pressed(self, event: Any) -> None:
        self._press = None
        if self.drawing and event.button in (1, 2) and (spot := self._spot(event)):
            shift = event.guiEvent.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._press = spot
            self._panned_from = self.drawing.window if shift or event.button == 2 else None

    def _moved(self, event: Any) -> None:
        if (press := self._press) and self._panned_from:
            left, top, side = self._panned_from
            across, up = np.subtract((event.x, event.y), press.pixel) * side / press.axes.bbox.width
            self.glide_to((left - across, top + up * (press.row is not None), side))
            return
        spot = self._hover = self._spot(event)
        self._on_hover(*((spot.column, spot.row) if spot else (None, None)))
        self.update()

    def _released(self, event: Any) -> None:
        press, spot, panned = self._press, self._spot(event), self._panned_from
        self._press = self._panned_from = None
        self.update()
        if not press or not spot or panned:
            return
        moved = np.abs(np.subtract(spot.pixel, press.pixel)).max() / self.device_pixel_ratio
        if moved > _CLICK_SLACK:
            self._on_ranges(self._ranges(press, spot))
        elif press.row is None or press.row == press.column:
            self._on_ranges(self._ranges(press, press))
        else:
            self._on_pair(press.column, press.row)

    def _left(self, event: Any) -> None:
        if not self._press:
            self._hover = None
            self._on_hover(None, None)
            self.update()
