"""The error map over the lDDT profile, as a matplotlib figure that can be zoomed.

Only the visible part of the map is ever made into an image, at no more than the screen's
resolution, so a long chain or a large assembly costs no more to draw than a small one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from deepacc_core.plots import TRUE_ERROR_SCALE, Scale, draw_colour_bar
from deepacc_core.prediction.blocks import BlockMap
from deepacc_core.prediction.regions import runs

from ..palettes import Palette
from ..state.analysis import Analysis
from .profile import add_profile, add_tracks
from .style import FONT, INK, SCALES, SELECTED, add_axes, add_bands, number_residues

_FEWEST_RESIDUES = 8
_TRACK = 0.115  # inches

Window = tuple[float, float, float]
"""The visible square of the map: its left and top edges and its side, in residues."""


class _Square(NamedTuple):
    axes: Axes
    image: AxesImage
    values: BlockMap
    scale: Scale
    bar: Axes | None


class ErrorFigure:
    """Draws one analysis on a figure; with no `kind` of map, the profile alone.

    Residue i is centred on coordinate i. Until the maps arrive, `excuse` stands in their place.
    """

    def __init__(
        self,
        figure: Figure,
        analysis: Analysis,
        kind: str | None,
        palette: Palette,
        excuse: str = "",
    ) -> None:
        figure.clear()
        figure.set_facecolor("white")
        self.figure, self.analysis, self.size = figure, analysis, len(analysis.lddt)
        self._maps: list[_Square] = []
        if kind:
            self._add_maps(kind)
        self.profile, self.tracks = (
            add_profile(figure, analysis, palette),
            add_tracks(figure, analysis),
        )
        self.profile.tick_params(labelbottom=self.tracks is None, bottom=self.tracks is None)
        self._marks: list[PolyCollection] = []
        self.window: Window = (-0.5, -0.5, self.size)
        if analysis.stale:
            for axes in self.data_axes:
                add_bands(axes, [(-0.5, self.size)], facecolor="white", alpha=0.72, zorder=9)
            self._write_over("Out of date")
        elif kind and not analysis.has_maps:
            self._write_over(excuse)
        self.arrange()

    @property
    def map_axes(self) -> list[Axes]:
        return [each.axes for each in self._maps]

    @property
    def data_axes(self) -> list[Axes]:
        """All axes whose x is the residue."""
        return [*self.map_axes, self.profile, *([self.tracks] if self.tracks else [])]

    def arrange(self) -> None:
        """Place the axes for the figure's present size. Lengths here are in inches."""
        width, height = self.figure.get_size_inches()
        left, top, bottom, bar, between = 0.54, 0.22, 0.22, 0.66, 0.4

        def place(axes: Axes, *box: float) -> None:
            axes.set_position(tuple(np.divide(box, [width, height, width, height])))

        strips = _TRACK * len(self.tracks.get_yticks()) + 0.04 if self.tracks else 0
        free = height - top - bottom - strips
        first, last, depth = left, width - (0.8 if self.tracks else 0.2), max(free, 0.1)
        y = height - top
        if self._maps:
            gaps = [bar if each.bar else 0.1 for each in self._maps]
            gaps[-1] = max(gaps[-1], width - last)
            free -= between
            side = min((width - left - sum(gaps)) / len(gaps), free - max(0.14 * free, 0.5))
            side = max(side, 0.3)
            depth = float(np.clip(free - side, 0.1, 1.7))
            x = first = left + max(width - left - sum(gaps) - side * len(gaps), 0) / 2
            y -= side + max(free - side - depth, 0) / 2
            for each, gap in zip(self._maps, gaps, strict=True):
                place(each.axes, x, y, side, side)
                if each.bar:
                    place(each.bar, x + side + 0.08, y, 0.1, side)
                x += side + gap
            last, y = x - gaps[-1], y - between
        place(self.profile, first, y - depth, max(last - first, 0.1), depth)
        if self.tracks:
            place(self.tracks, first, y - depth - strips, max(last - first, 0.1), strips - 0.04)
        self.look_at(self.window)

    def look_at(self, window: Window) -> None:
        """Show a part of the map, kept within its edges."""
        side = float(np.clip(window[2], min(_FEWEST_RESIDUES, self.size), self.size))
        left, top = np.clip(window[:2], -0.5, self.size - 0.5 - side).tolist()
        self.window = (left, top, side)
        for each in self._maps:
            pixels = int(each.axes.bbox.width)
            (columns, across), (rows, down) = (self._sample(edge, pixels) for edge in (left, top))
            each.image.set_data(each.scale.rgba(each.values.sample(rows, columns)))
            each.image.set_extent((*across, *down[::-1]))
            each.axes.set(xlim=(left, left + side), ylim=(top + side, top))
        for axes in self.data_axes[len(self._maps) :]:
            axes.set_xlim(left, left + side)

    def draw_data(self) -> None:
        """Redraw inside the axes only. Text takes most of a full drawing's time."""
        for axes in self.data_axes:
            data = sorted([*axes.images, *axes.collections, *axes.lines], key=Artist.get_zorder)
            for artist in (axes.patch, *data, *axes.spines.values()):
                axes.draw_artist(artist)

    def zoomed(self, factor: float, x: float, y: float) -> Window:
        """The window magnified about a point, which stays where it is."""
        left, top, side = self.window
        ratio = np.clip(side / factor, min(_FEWEST_RESIDUES, self.size), self.size) / side
        return x + (left - x) * ratio, y + (top - y) * ratio, side * ratio

    def mark(self, selected: NDArray[np.bool_]) -> None:
        """Mark the rows and columns of the selected residues."""
        for artist in self._marks:
            artist.remove()
        spans = [(run.start - 0.5, len(run)) for run in runs(selected)]
        self._marks = [add_bands(self.profile, spans, facecolor=SELECTED, alpha=0.2)]
        # A tint would change the colours that the map is read by.
        outline = {"facecolor": "none", "edgecolor": SELECTED, "linewidth": 0.8}
        for upright in (True, False):
            self._marks += [add_bands(axes, spans, upright, **outline) for axes in self.map_axes]

    def _sample(self, edge: float, pixels: int) -> tuple[NDArray[np.int64], tuple[float, float]]:
        """The residues to draw from one edge of the window on, and the span that they cover."""
        first = int(edge + 0.5)
        stop = min(int(np.ceil(edge + self.window[2] + 0.5)), self.size)
        count = max(min(stop - first, pixels), 1)
        residues = first + ((np.arange(count) + 0.5) * (stop - first) / count).astype(np.int64)
        return residues, (first - 0.5, stop - 0.5)

    def _add_maps(self, kind: str) -> None:
        analysis, truth = self.analysis, self.analysis.truth
        values = analysis.map(kind) if analysis.has_maps else BlockMap(analysis.starts, {})
        self._add_map(values, SCALES[kind], bar=not truth or kind != "error")
        if truth:
            self._add_map(truth.errors, TRUE_ERROR_SCALE, bar=True)
            self._maps[1].axes.tick_params(labelleft=False)

    def _add_map(self, values: BlockMap, scale: Scale, bar: bool) -> None:
        axes = add_axes(self.figure)
        image = axes.imshow(np.zeros((1, 1, 4), np.uint8), interpolation="nearest", aspect="auto")
        # A fixed height spares matplotlib from measuring every tick label on each redraw.
        axes.set_title(scale.title, fontsize=FONT + 1, color=INK, y=1.0, pad=4)
        number_residues(axes, self.analysis, both=True)
        square = _Square(axes, image, values, scale, add_axes(self.figure) if bar else None)
        if square.bar:
            draw_colour_bar(square.bar, scale, fontsize=FONT, color=INK)
        self._maps.append(square)

    def _write_over(self, text: str) -> None:
        axes = self.data_axes[0]
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 11, "color": INK}
        axes.text(0.5, 0.5, text, transform=axes.transAxes, zorder=10, **style)
