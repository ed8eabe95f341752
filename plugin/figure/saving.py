"""The panel's figure as a file."""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure

from deepacc_core.errors import DeepaccError
from deepacc_core.support.files import atomic_path

from ..palettes import Palette
from ..state.analysis import Analysis
from .drawing import ErrorFigure, Window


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
