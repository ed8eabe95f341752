"""What all axes of the figure share: colours, scales, residue numbers and stripes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import Locator
from numpy.typing import NDArray

from deepacc_core.plots import ERROR_SCALE, STRETCHED_SCALE, Scale, label_residues

from ..state.analysis import Analysis

INK, FAINT, SELECTED, UNRELIABLE = "#2b3440", "#8a94a1", "#e0339b", "#f29e38"
FONT = 8.0
_TICK_STEPS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000)
_PROBABILITIES = (0, 0.25, 0.5, 0.75, 1)
SCALES = {
    "error": ERROR_SCALE,
    "stretched": STRETCHED_SCALE,
    "confidence": Scale("P(error within 1 Å)", colormaps["viridis"], _PROBABILITIES),
    "contact": Scale("P(truly within 15 Å)", colormaps["YlGnBu"], _PROBABILITIES),
}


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


def add_axes(figure: Figure) -> Axes:
    axes = figure.add_axes((0, 0, 1, 1))
    axes.tick_params(labelsize=FONT, length=2.5, pad=2, color=FAINT, labelcolor=INK)
    for spine in axes.spines.values():
        spine.set(color=FAINT, linewidth=0.6)
    return axes


def number_residues(axes: Axes, analysis: Analysis, both: bool = False) -> None:
    """Put residue numbers and chain dividers along x, or along `both` axes."""
    residues = analysis.reading.residues
    numbers = np.array([residue.number for residue in residues])
    spacing = 0.42 if len({residue.chain for residue in residues}) > 1 else 0.34
    for axis in (axes.xaxis, axes.yaxis)[: 1 + both]:
        label_residues(axis, residues)
        axis.set_major_locator(_RoundNumbers(numbers, spacing))
    dividers = analysis.starts[1:-1] - 0.5
    axes.vlines(dividers, 0, 1, FAINT, linewidth=0.7, transform=axes.get_xaxis_transform())
    if both:
        axes.hlines(dividers, 0, 1, FAINT, linewidth=0.7, transform=axes.get_yaxis_transform())


def add_bands(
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
