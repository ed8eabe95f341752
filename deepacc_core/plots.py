"""The error map, the lDDT profile and its tracks, drawn on any matplotlib figure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, FuncNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike, NDArray

from .molecule.protein import Residue
from .prediction.blocks import BlockMap
from .prediction.types import Prediction
from .support.files import PathLike, atomic_path

if TYPE_CHECKING:
    from .comparison import Comparison

MAP_PIXELS = 2000  # longer maps show every n-th residue, which bounds their memory
PLDDT_COLOUR = "#8e5bb5"
_BLANK = "#e2e5ea"
_TRACK_COLOURS = LinearSegmentedColormap.from_list("track", ["#f3f5f7", "#f2b46b", "#b5281a"])
_BAD = 0.66
_MOST_NAMED = 4  # chains whose scores fit in a line


class Scale(NamedTuple):
    """A map's colours. Its ticks are evenly spaced on the colour bar, whatever their values."""

    title: str
    colours: Colormap
    ticks: Sequence[float]
    halves: Sequence[str] = ()  # the words beside the bar's lower and upper half

    def rgba(self, values: ArrayLike) -> NDArray[np.uint8]:
        """The colours (..., 4) of values; grey for NaN."""
        return self.colours.with_extremes(bad=_BLANK)(self.shades(values), bytes=True)

    def shades(self, values: ArrayLike) -> NDArray[np.float64]:
        """Where values lie on the colour bar, from 0 to 1."""
        return np.interp(np.asarray(values), self.ticks, np.linspace(0, 1, len(self.ticks)))

    def values(self, shades: ArrayLike) -> NDArray[np.float64]:
        """The inverse of `shades`."""
        return np.interp(np.asarray(shades), np.linspace(0, 1, len(self.ticks)), self.ticks)


# The ticks follow the estogram's bins, and are the same for every structure.
ERROR_SCALE = Scale(
    "Expected error (Å)",
    colormaps["RdBu_r"],
    (-10, -4, -2, -1, 0, 1, 2, 4, 10),
    ("too close", "too far"),
)
# A mean this small lies inside the estogram's middle bin, so its sign is given no verdict.
STRETCHED_SCALE = ERROR_SCALE._replace(ticks=(-1, -0.5, -0.25, 0, 0.25, 0.5, 1), halves=())
TRUE_ERROR_SCALE = ERROR_SCALE._replace(title="True error (Å)")


def label_residues(axis: Axis, residues: Sequence[Residue]) -> None:
    """Label an axis of positions with residue numbers, and with chain ids if there are several."""
    several = len({residue.chain for residue in residues}) > 1

    def label(position: float, _: object) -> str:
        if not 0 <= position < len(residues):
            return ""
        residue = residues[int(position)]
        return plain(residue.label if several else f"{residue.number}{residue.insertion}")

    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(label))


def plain(text: str) -> str:
    """Keep matplotlib from reading a user's name as mathematics."""
    return text.replace("$", r"\$")


def draw_colour_bar(bar: Axes, scale: Scale, **font: Any) -> None:
    """Fill narrow, upright axes with a scale."""
    ramp = np.linspace(0, 1, 256)[:, None]
    bar.imshow(ramp, scale.colours, origin="lower", extent=(0, 1, 0, 1), aspect="auto")
    sign = "+" if scale.ticks[0] < 0 else ""
    labels = [f"{tick:{sign}g}".replace("-", "−") if tick else "0" for tick in scale.ticks]
    bar.yaxis.tick_right()
    bar.set_xticks([])
    bar.set_yticks(np.linspace(0, 1, len(labels)), labels)
    beside = 3.1 * font.get("fontsize", 10)
    for height, text in zip((0.25, 0.75), scale.halves, strict=False):
        bar.annotate(
            text, (1, height), (beside, 0), textcoords="offset points",
            ha="center", va="center", rotation=90, **font,
        )  # fmt: skip


def draw_error_map(
    axes: Axes, errors: NDArray[np.float32], prediction: Prediction, scale: Scale = ERROR_SCALE
) -> AxesImage:
    """Draw a square of signed errors that spans the residues of a prediction. NaN is grey."""
    residues = prediction.residues
    end = len(residues) - 0.5
    norm = FuncNorm((scale.shades, scale.values), scale.ticks[0], scale.ticks[-1])
    colours = scale.colours.with_extremes(bad=_BLANK)
    image = axes.imshow(errors, colours, norm, extent=(-0.5, end, end, -0.5))
    for part in prediction.chain_slices[1:]:
        axes.axhline(part.start - 0.5, color="0.3", linewidth=0.6)
        axes.axvline(part.start - 0.5, color="0.3", linewidth=0.6)
    for axis in (axes.xaxis, axes.yaxis):
        label_residues(axis, residues)
    axes.set(xlabel="Residue", ylabel="Residue", title=scale.title)
    return image


def draw_map(axes: Axes, prediction: Prediction, stretch: bool = False) -> None:
    """Draw the expected errors, within chains and between those that touch, with a colour bar.

    `stretch` ends the scale at 1 Å, which suits a good structure.
    """
    scale = STRETCHED_SCALE if stretch else ERROR_SCALE
    draw_error_map(axes, _thinned(BlockMap.of(prediction)), prediction, scale)
    draw_colour_bar(axes.inset_axes((1.03, 0, 0.035, 1)), scale)


def broken_at_chains(values: ArrayLike, prediction: Prediction) -> NDArray[np.float64]:
    """Per-residue values with NaN between chains, where a line should break."""
    starts = [part.start for part in prediction.chain_slices[1:]]
    return np.insert(np.asarray(values, float), starts, np.nan)


def draw_profile(axes: Axes, prediction: Prediction, comparison: Comparison | None = None) -> None:
    """Draw each residue's predicted Cβ lDDT, beside pLDDT and the truth where those are known."""
    curves = [("Predicted", prediction.lddt, "#0072b2", 1.4)]
    if prediction.plddt is not None:
        curves.append(("pLDDT", prediction.plddt, PLDDT_COLOUR, 0.9))
    if comparison is not None:
        curves.append(("True", comparison.lddt, "#222222", 1.1))
    size = len(prediction.lddt)
    positions = broken_at_chains(np.arange(size), prediction)
    for name, values, colour, width in curves:
        label = f"{name} (mean {np.nanmean(values):.2f})"
        line = broken_at_chains(values, prediction)
        axes.plot(positions, line, color=colour, linewidth=width, label=label)
    for part in prediction.chain_slices[1:]:
        axes.axvline(part.start - 0.5, color="0.3", linewidth=0.6)
    axes.set(xlim=(-0.5, size - 0.5), ylim=(0, 1.02), xlabel="Residue", ylabel="Cβ lDDT")
    label_residues(axes.xaxis, prediction.residues)
    axes.grid(axis="y", color="0.9")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0)


def draw_tracks(axes: Axes, tracks: Mapping[str, NDArray[np.floating]]) -> None:
    """Draw a named strip for each track, with residue i centred on coordinate i.

    A track's values run from 0 (fine: pale) to 1 (bad: dark red); NaN is left white.
    """
    rows = np.array(list(tracks.values()), float)
    extent = (-0.5, rows.shape[1] - 0.5, len(rows) - 0.5, -0.5)
    axes.imshow(
        rows, _TRACK_COLOURS, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="nearest"
    )
    # In a long structure a residue is narrower than a pixel, and a bad one must still show.
    strip, residue = np.nonzero(rows > _BAD)
    axes.vlines(residue, strip - 0.5, strip + 0.5, _TRACK_COLOURS(rows[strip, residue]), lw=0.7)
    axes.hlines(np.arange(1, len(rows)) - 0.5, *extent[:2], "white", linewidth=1.2)
    axes.set_yticks(range(len(rows)), list(tracks))
    axes.set_ylim(extent[2:])
    axes.tick_params(axis="y", length=0)


def describe_chains(prediction: Prediction) -> str:
    """A line of the chains' scores and a line of the interfaces'; "" for a single chain."""
    if len(prediction.chains) == 1:
        return ""
    names = [chain.residues[0].chain or "–" for chain in prediction.chains]
    chains = [(float(each.lddt.mean()), names[k]) for k, each in enumerate(prediction.chains)]
    interfaces = [
        (each.lddt, "–".join(names[k] for k in each.chains)) for each in prediction.interfaces
    ]
    lines = []
    for title, scores in (("Chains", chains), ("Interfaces", interfaces)):
        if len(scores) > _MOST_NAMED:
            title, scores = f"{title}, lowest of {len(scores)}", sorted(scores)[:_MOST_NAMED]
        if scores:
            lines.append(f"{title}: " + ", ".join(f"{name} {lddt:.2f}" for lddt, name in scores))
    return "\n".join(lines)


def draw_prediction(
    figure: Figure, prediction: Prediction, comparison: Comparison | None = None
) -> None:
    """The expected error map over the lDDT profile, beside the true ones if they are known."""
    grid = figure.add_gridspec(2, 1 if comparison is None else 2, height_ratios=[3, 1])
    draw_map(figure.add_subplot(grid[0, 0]), prediction)
    if comparison is not None:
        errors = _thinned(BlockMap.of_truth(comparison))
        draw_error_map(figure.add_subplot(grid[0, 1]), errors, prediction, TRUE_ERROR_SCALE)
    draw_profile(figure.add_subplot(grid[1, :]), prediction, comparison)
    if scores := describe_chains(prediction):
        figure.supxlabel(plain(scores), fontsize="medium")


def save_plot(
    prediction: Prediction, path: PathLike, comparison: Comparison | None = None, title: str = ""
) -> None:
    """Write the figure atomically, in the format that the path's suffix names."""
    layout = ConstrainedLayoutEngine(w_pad=0.15)
    figure = Figure(figsize=(7.4 if comparison is None else 12.8, 8), layout=layout)
    draw_prediction(figure, prediction, comparison)
    if title:
        figure.suptitle(plain(title))
    with atomic_path(path) as temporary:
        format = Path(path).suffix[1:].lower() or "png"
        # By this mark `deepacc predict` knows a plot that it may remove once it is stale.
        mark = {"Software": "deepacc"} if format == "png" else None
        figure.savefig(temporary, dpi=130, format=format, metadata=mark)


def _thinned(errors: BlockMap) -> NDArray[np.float32]:
    size = int(errors.starts[-1])
    residues = np.arange(0, size, -(-size // MAP_PIXELS))
    return errors.sample(residues, residues)
