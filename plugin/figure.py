"""The error map over the lDDT profile, as a matplotlib figure that can be zoomed.

Only the visible part of the map is ever made into an image, at no more than the screen's
resolution, so a long chain or a large assembly costs no more to draw than a small one.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator
from numpy.typing import NDArray

from deepacc_core.errors import DeepaccError
from deepacc_core.plots import ERROR_COLOURS, ERROR_LIMIT, plain
from deepacc_core.prediction.regions import runs
from deepacc_core.support.files import atomic_path

from .analysis import Analysis
from .palettes import Palette, channels

INK, FAINT, SELECTED, UNRELIABLE = "#2b3440", "#8a94a1", "#e0339b", "#f29e38"
NEIGHBOURS = {"ligand": "#009e73", "metal": "#8e5bb5", "chain": "#8a94a1"}
_BLANK = (226, 229, 234, 255)
_FEWEST_RESIDUES = 8
_TICK_STEPS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000)
_FONT = 8.0

Window = tuple[float, float, float]
"""The visible square of the map: its left and top edges and its side, in residues."""


class Scale(NamedTuple):
    """A map's colours. Its ticks are evenly spaced on the colour bar, whatever their values."""

    title: str
    colours: Colormap
    ticks: Sequence[float]
    tick_format: str


_PROBABILITIES = (0, 0.25, 0.5, 0.75, 1)
SCALES = {
    # These ticks follow the estogram's bins, so a crystal structure's small errors show too.
    "error": Scale(
        "Expected error (Å)",
        ERROR_COLOURS,
        (-ERROR_LIMIT, -4, -2, -1, 0, 1, 2, 4, ERROR_LIMIT),
        "{:+g}",
    ),
    "confidence": Scale("P(error within 1 Å)", colormaps["viridis"], _PROBABILITIES, "{:g}"),
    "contact": Scale("P(truly within 15 Å)", colormaps["YlGnBu"], _PROBABILITIES, "{:g}"),
}


def map_colours(values: NDArray[np.floating], scale: Scale) -> NDArray[np.uint8]:
    """RGBA bytes for values on a scale; blank for NaN."""
    shades = np.interp(values, scale.ticks, np.linspace(0, 1, len(scale.ticks)))
    colours = scale.colours(np.nan_to_num(shades), bytes=True)
    colours[np.isnan(shades)] = _BLANK
    return colours


class _Map(NamedTuple):
    axes: Axes
    image: AxesImage
    blocks: Sequence[NDArray[np.floating]]
    scale: Scale
    bar: Axes | None


class _RoundNumbers(Locator):
    """Puts ticks on residues whose own numbers are round."""

    def __init__(self, numbers: NDArray[np.int64], spacing: float) -> None:
        self._numbers, self._spacing = numbers, spacing

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        inches = self.axis.axes.bbox.width / self.axis.axes.figure.dpi
        gap = (high - low) * self._spacing / max(inches, 0.1)
        visible = np.arange(max(int(np.ceil(low)), 0), min(int(high) + 1, len(self._numbers)))
        # Short chains may hold no multiple of the step, so finer steps fill what is left bare.
        coarsest = min(int(np.searchsorted(_TICK_STEPS, gap)), len(_TICK_STEPS) - 1)
        ticks: list[float] = []
        for step in _TICK_STEPS[coarsest::-1]:
            for position in visible[self._numbers[visible] % step == 0].tolist():
                if all(abs(position - tick) >= gap for tick in ticks):
                    ticks.append(position)
            if len(ticks) >= (high - low) / gap / 2.5:
                break
        return sorted(ticks)


class ErrorFigure:
    """Draws one analysis on a figure. Residue i is centred on coordinate i."""

    def __init__(self, figure: Figure, analysis: Analysis, kind: str, palette: Palette) -> None:
        figure.clear()
        figure.set_facecolor("white")
        self.figure, self.analysis, self.size = figure, analysis, len(analysis.lddt)
        truth = analysis.truth
        self._maps = [
            self._add_map(analysis.maps(kind), SCALES[kind], not truth or kind != "error")
        ]
        if truth:
            scale = SCALES["error"]._replace(title="True error (Å)")
            self._maps.append(self._add_map(truth.errors, scale, True))
            self._maps[1].axes.tick_params(labelleft=False)
        self.profile = self._add_profile(palette)
        self._marks: list[PolyCollection] = []
        self.window: Window = (-0.5, -0.5, self.size)
        if analysis.stale:
            self._veil()
        self.arrange()

    @property
    def map_axes(self) -> list[Axes]:
        return [each.axes for each in self._maps]

    def arrange(self) -> None:
        """Place the axes for the figure's present size. Lengths here are in inches."""
        width, height = self.figure.get_size_inches()
        left, top, bottom, bar, between = 0.54, 0.25, 0.26, 0.62, 0.46
        gaps = [bar if each.bar else 0.1 for each in self._maps]
        free = height - top - between - bottom
        side = max(min((width - left - sum(gaps)) / len(gaps), free - max(0.2 * free, 0.6)), 0.3)
        depth = float(np.clip(free - side, 0.1, 1.7))
        x = first = left + max(width - left - sum(gaps) - side * len(gaps), 0) / 2
        y = height - top - side - max(free - side - depth, 0) / 2

        def place(axes: Axes, *box: float) -> None:
            axes.set_position(tuple(np.divide(box, [width, height, width, height])))

        for each, gap in zip(self._maps, gaps, strict=True):
            place(each.axes, x, y, side, side)
            if each.bar:
                place(each.bar, x + side + 0.08, y, 0.1, side)
            x += side + gap
        place(self.profile, first, y - between - depth, x - gaps[-1] - first, depth)
        self.look_at(self.window)

    def look_at(self, window: Window) -> None:
        """Show a part of the map, kept within its edges."""
        side = float(np.clip(window[2], min(_FEWEST_RESIDUES, self.size), self.size))
        left, top = np.clip(window[:2], -0.5, self.size - 0.5 - side).tolist()
        self.window = (left, top, side)
        for each in self._maps:
            pixels = int(each.axes.bbox.width)
            (columns, across), (rows, down) = (self._sample(edge, pixels) for edge in (left, top))
            each.image.set_data(map_colours(self._values(each.blocks, rows, columns), each.scale))
            each.image.set_extent((*across, *down[::-1]))
            each.axes.set(xlim=(left, left + side), ylim=(top + side, top))
        self.profile.set_xlim(left, left + side)

    def draw_data(self) -> None:
        """Redraw inside the axes only. Text takes most of a full drawing's time."""
        for axes in (*self.map_axes, self.profile):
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
        self._marks = [_bands(self.profile, spans, facecolor=SELECTED, alpha=0.2)]
        # A tint would change the colours that the map is read by.
        outline = {"facecolor": "none", "edgecolor": SELECTED, "linewidth": 0.8}
        for upright in (True, False):
            self._marks += [_bands(axes, spans, upright, **outline) for axes in self.map_axes]

    def _sample(self, edge: float, pixels: int) -> tuple[NDArray[np.int64], tuple[float, float]]:
        """The residues to draw from one edge of the window on, and the span that they cover."""
        first = int(edge + 0.5)
        stop = min(int(np.ceil(edge + self.window[2] + 0.5)), self.size)
        count = max(min(stop - first, pixels), 1)
        residues = first + ((np.arange(count) + 0.5) * (stop - first) / count).astype(np.int64)
        return residues, (first - 0.5, stop - 0.5)

    def _values(
        self,
        blocks: Sequence[NDArray[np.floating]],
        rows: NDArray[np.int64],
        columns: NDArray[np.int64],
    ) -> NDArray[np.float32]:
        values = np.full((len(rows), len(columns)), np.nan, np.float32)
        starts = self.analysis.starts
        row_edges, column_edges = np.searchsorted(rows, starts), np.searchsorted(columns, starts)
        for chain, block in enumerate(blocks):
            down, across = (slice(*each[chain : chain + 2]) for each in (row_edges, column_edges))
            picked = np.ix_(rows[down] - starts[chain], columns[across] - starts[chain])
            values[down, across] = block[picked]
        return values

    def _add_axes(self) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        axes.tick_params(labelsize=_FONT, length=2.5, pad=2, color=FAINT, labelcolor=INK)
        for spine in axes.spines.values():
            spine.set(color=FAINT, linewidth=0.6)
        return axes

    def _add_map(self, blocks: Sequence[NDArray[np.floating]], scale: Scale, bar: bool) -> _Map:
        axes = self._add_axes()
        image = axes.imshow(np.zeros((1, 1, 4), np.uint8), interpolation="nearest", aspect="auto")
        # A fixed height spares matplotlib from measuring every tick label on each redraw.
        axes.set_title(scale.title, fontsize=_FONT + 1, color=INK, y=1.0, pad=5)
        self._number(axes, both=True)
        return _Map(axes, image, blocks, scale, self._add_bar(scale) if bar else None)

    def _add_bar(self, scale: Scale) -> Axes:
        bar = self._add_axes()
        ramp = np.linspace(0, 1, 256)[:, None]
        bar.imshow(ramp, scale.colours, origin="lower", extent=(0, 1, 0, 1), aspect="auto")
        labels = [scale.tick_format.format(tick) if tick else "0" for tick in scale.ticks]
        bar.yaxis.tick_right()
        bar.set_xticks([])
        bar.set_yticks(np.linspace(0, 1, len(labels)), [text.replace("-", "−") for text in labels])
        if scale.ticks[0] < 0:
            for height, text in ((0.25, "too close"), (0.75, "too far")):
                centred: dict[str, Any] = {"ha": "center", "va": "center", "rotation": 90}
                bar.text(4.4, height, text, fontsize=_FONT, color=INK, **centred)
        return bar

    def _number(self, axes: Axes, both: bool) -> None:
        """Residue numbers and chain dividers."""
        residues = self.analysis.reading.residues
        numbers = np.array([residue.number for residue in residues])
        several = len({residue.chain for residue in residues}) > 1

        def label(position: float, _: object) -> str:
            residue = residues[min(max(round(position), 0), self.size - 1)]
            return plain(residue.label if several else f"{residue.number}{residue.insertion}")

        for axis in (axes.xaxis, axes.yaxis)[: 1 + both]:
            axis.set_major_locator(_RoundNumbers(numbers, 0.42 if several else 0.34))
            axis.set_major_formatter(FuncFormatter(label))
        dividers = self.analysis.starts[1:-1] - 0.5
        axes.vlines(dividers, 0, 1, FAINT, linewidth=0.7, transform=axes.get_xaxis_transform())
        if both:
            axes.hlines(dividers, 0, 1, FAINT, linewidth=0.7, transform=axes.get_yaxis_transform())

    def _add_profile(self, palette: Palette) -> Axes:
        axes, analysis = self._add_axes(), self.analysis
        lowest = np.nanmin(
            [analysis.lddt, analysis.truth.lddt if analysis.truth else analysis.lddt]
        )
        floor = min(np.floor(lowest * 5) / 5, 0.6)
        kinds = [kind for kind in NEIGHBOURS if analysis.neighbours[kind].any()]
        row = 0.09 * (1 - floor)
        axes.set_ylim(floor - row * (len(kinds) + 0.4), 1 + row / 2)
        ticks = MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]).tick_values(floor, 1)
        axes.set_yticks([tick for tick in ticks if floor - 1e-6 <= tick <= 1])
        axes.set_ylabel("Cβ lDDT", fontsize=_FONT, color=INK)
        axes.grid(axis="y", color="#e8ebef", linewidth=0.6)
        axes.set_axisbelow(True)
        self._number(axes, both=False)

        breaks = analysis.starts[1:-1]
        x = np.insert(np.arange(self.size, dtype=float), breaks, np.nan)
        y = np.insert(analysis.lddt, breaks, np.nan)
        axes.plot(x, y, color=INK, linewidth=2.2, alpha=0.55, solid_joinstyle="round")
        points = np.stack([x, y], -1)
        colours = channels(palette.rgb(np.nan_to_num((y[1:] + y[:-1]) / 2))) / 255
        pieces = list(np.stack([points[:-1], points[1:]], 1))
        axes.add_collection(LineCollection(pieces, colors=colours, linewidths=1.4, zorder=3))

        keys: list[Artist] = []
        if analysis.truth:
            true = np.insert(analysis.truth.lddt, breaks, np.nan)
            keys += axes.plot(x, true, color=INK, linewidth=0.8, label="true", zorder=4)
        if analysis.regions:
            spans = [(region.start - 0.5, len(region)) for region in analysis.regions]
            keys.append(_bands(axes, spans, facecolor=UNRELIABLE, alpha=0.25, label="unreliable"))
        for place, kind in enumerate(kinds):
            spans = [(run.start - 0.5, len(run)) for run in runs(analysis.neighbours[kind])]
            label = f"at {'other ' * (kind == 'chain')}{kind}"
            height = (floor - row * (place + 1), 0.7 * row)
            keys.append(axes.broken_barh(spans, height, facecolor=NEIGHBOURS[kind], label=label))
        if keys:
            axes.legend(
                handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(keys),
                frameon=False, fontsize=_FONT - 0.5, labelcolor=INK, borderaxespad=0, borderpad=0.2,
                handlelength=0.9, handletextpad=0.4, columnspacing=0.9,
            )  # fmt: skip
        return axes

    def _veil(self) -> None:
        for axes in (*self.map_axes, self.profile):
            _bands(axes, [(-0.5, self.size)], facecolor="white", alpha=0.72, zorder=9)
        axes = self.map_axes[0]
        style: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "fontsize": 13,
            "color": INK,
            "zorder": 10,
        }
        axes.text(0.5, 0.5, "Out of date", transform=axes.transAxes, **style)


def _bands(
    axes: Axes, spans: Sequence[tuple[float, int]], upright: bool = True, **style: Any
) -> PolyCollection:
    """Stripes right across the axes, each given as its start and its width."""
    corners = [[(at, 0), (at + width, 0), (at + width, 1), (at, 1)] for at, width in spans]
    bands = PolyCollection(
        [corner if upright else [point[::-1] for point in corner] for corner in corners],
        transform=axes.get_xaxis_transform() if upright else axes.get_yaxis_transform(),
        **style,
    )
    axes.add_collection(bands, autolim=False)
    return bands


def save_figure(
    analysis: Analysis, kind: str, palette: Palette, window: Window | None, path: str
) -> None:
    """Write the figure atomically, in the format that the path's suffix names."""
    figure = Figure(figsize=(9.4 if analysis.truth else 5.4, 6.9), dpi=200)
    format = Path(path).suffix[1:].lower()
    if format not in figure.canvas.get_supported_filetypes():
        raise DeepaccError(f"{path}: a figure's name ends in .png, .pdf or .svg")
    drawing = ErrorFigure(figure, analysis, kind, palette)
    drawing.look_at(window or drawing.window)
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format=format)
