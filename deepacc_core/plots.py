"""The error map and the lDDT profile, drawn on any matplotlib figure."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from .molecule.protein import Residue
from .prediction.types import Prediction, block_map
from .support.files import PathLike, atomic_path

if TYPE_CHECKING:
    from .comparison import Comparison

ERROR_LIMIT = 10.0  # Å at the ends of the colour scale, the same for every structure
ERROR_COLOURS = colormaps["RdBu_r"].with_extremes(bad="0.85")
ERROR_LABEL = "Distance error (Å): blue too close, red too far"
MAP_PIXELS = 2000  # longer maps show every n-th residue, which bounds their memory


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


def draw_error_map(axes: Axes, errors: NDArray[np.float32], prediction: Prediction) -> AxesImage:
    """Draw a map of signed errors that spans the residues of a prediction. NaN is grey."""
    residues = prediction.residues
    end = len(residues) - 0.5
    image = axes.imshow(
        errors, ERROR_COLOURS, vmin=-ERROR_LIMIT, vmax=ERROR_LIMIT, extent=(-0.5, end, end, -0.5)
    )
    for part in prediction.chain_slices[1:]:
        axes.axhline(part.start - 0.5, color="0.3", linewidth=0.6)
        axes.axvline(part.start - 0.5, color="0.3", linewidth=0.6)
    for axis in (axes.xaxis, axes.yaxis):
        label_residues(axis, residues)
    axes.set(xlabel="Residue", ylabel="Residue")
    return image


def draw_profile(axes: Axes, prediction: Prediction, comparison: Comparison | None = None) -> None:
    """Draw each residue's predicted Cβ lDDT, and the true one if there is a comparison."""
    curves = [("Predicted", prediction.lddt, prediction.global_lddt, "#0072b2")]
    if comparison is not None:
        curves.append(("True", comparison.lddt, comparison.global_lddt, "#222222"))
    starts = [part.start for part in prediction.chain_slices[1:]]
    positions = np.insert(np.arange(len(prediction.lddt), dtype=float), starts, np.nan)
    for name, values, mean, colour in curves:
        values = np.insert(values, starts, np.nan)
        axes.plot(positions, values, color=colour, linewidth=1.3, label=f"{name} (mean {mean:.2f})")
    for start in starts:
        axes.axvline(start - 0.5, color="0.3", linewidth=0.6)
    axes.set(xlim=(-0.5, len(prediction.lddt) - 0.5), ylim=(0, 1.02))
    axes.set(xlabel="Residue", ylabel="Cβ lDDT")
    label_residues(axes.xaxis, prediction.residues)
    axes.grid(axis="y", color="0.9")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)


def draw_prediction(
    figure: Figure, prediction: Prediction, comparison: Comparison | None = None
) -> None:
    """The expected error map over the lDDT profile, beside the true ones if they are known."""
    step = -(-len(prediction.lddt) // MAP_PIXELS)
    blocks = {"Expected error": (chain.expected_error() for chain in prediction.chains)}
    if comparison is not None:
        blocks["True error"] = (chain.error_map() for chain in comparison.chains)
    grid = figure.add_gridspec(2, len(blocks), height_ratios=[3, 1])
    map_axes = [figure.add_subplot(grid[0, column]) for column in range(len(blocks))]
    for axes, (title, maps) in zip(map_axes, blocks.items(), strict=True):
        # Copied, so that each chain's full map can be freed before the next is made.
        thinned = [
            errors[-part.start % step :: step, -part.start % step :: step].copy()
            for errors, part in zip(maps, prediction.chain_slices, strict=True)
        ]
        image = draw_error_map(axes, block_map(thinned), prediction)
        axes.set_title(title)
    figure.colorbar(image, ax=map_axes, label=ERROR_LABEL, extend="both", shrink=0.9)
    draw_profile(figure.add_subplot(grid[1, :]), prediction, comparison)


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
        figure.savefig(temporary, dpi=130, format=Path(path).suffix[1:] or "png")
