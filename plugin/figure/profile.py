"""The lDDT profile, and validation's tracks under it."""

from __future__ import annotations

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from deepacc_core.plots import PLDDT_COLOUR, broken_at_chains, draw_tracks

from ..palettes import Palette, channels
from ..state.analysis import Analysis
from .style import FONT, INK, UNRELIABLE, add_axes, add_bands, number_residues


def add_profile(figure: Figure, analysis: Analysis, palette: Palette) -> Axes:
    axes, prediction = add_axes(figure), analysis.prediction
    beside = [
        ("pLDDT", prediction.plddt, PLDDT_COLOUR),
        ("true", analysis.truth and analysis.truth.lddt, INK),
    ]
    curves = [(label, values, colour) for label, values, colour in beside if values is not None]
    lowest = np.nanmin([analysis.lddt, *(values for _, values, _ in curves)])
    floor = min(np.floor(lowest * 5) / 5, 0.6)
    axes.set_ylim(floor - 0.04 * (1 - floor), 1 + 0.05 * (1 - floor))
    ticks = MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]).tick_values(floor, 1)
    axes.set_yticks([tick for tick in ticks if floor - 1e-6 <= tick <= 1])
    axes.set_ylabel("Cβ lDDT", fontsize=FONT, color=INK)
    axes.grid(axis="y", color="#e8ebef", linewidth=0.6)
    axes.set_axisbelow(True)
    number_residues(axes, analysis)

    x, y = (broken_at_chains(v, prediction) for v in (range(len(analysis.lddt)), analysis.lddt))
    axes.plot(x, y, color=INK, linewidth=2.2, alpha=0.55, solid_joinstyle="round")
    points = np.stack([x, y], -1)
    colours = channels(palette.rgb(np.nan_to_num((y[1:] + y[:-1]) / 2))) / 255
    pieces = list(np.stack([points[:-1], points[1:]], 1))
    axes.add_collection(LineCollection(pieces, colors=colours, linewidths=1.4, zorder=3))

    keys: list[Artist] = []
    for label, values, colour in curves:
        line = broken_at_chains(values, prediction)
        keys += axes.plot(x, line, color=colour, linewidth=0.8, label=label, zorder=4)
    if analysis.regions:
        spans = [(region.start - 0.5, len(region)) for region in analysis.regions]
        keys.append(add_bands(axes, spans, facecolor=UNRELIABLE, alpha=0.25, label="unreliable"))
    if keys:
        axes.legend(
            handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(keys),
            frameon=False, fontsize=FONT - 0.5, labelcolor=INK, borderaxespad=0, borderpad=0.2,
            handlelength=0.9, handletextpad=0.4, columnspacing=0.9,
        )  # fmt: skip
    return axes


def add_tracks(figure: Figure, analysis: Analysis) -> Axes | None:
    if not (tracks := analysis.validation and analysis.validation.tracks()):
        return None
    axes = add_axes(figure)
    draw_tracks(axes, tracks)
    axes.yaxis.tick_right()
    axes.tick_params(axis="y", length=0, labelsize=FONT - 1.5)
    number_residues(axes, analysis)
    return axes
