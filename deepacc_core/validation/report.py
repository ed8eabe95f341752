"""A validation's files: two tables, and a report of a page or two."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from ..errors import DeepaccError
from ..plots import draw_map, draw_profile, draw_tracks, label_residues
from ..prediction import Prediction
from ..support.file_kinds import FileKind
from ..support.files import PathLike, atomic_path, write_text
from ..support.version import __version__
from .tables import findings_table, residues_table
from .types import Finding, Validation

WIDTH, HEIGHT, MARGIN = 8.27, 11.0, 0.65  # inches; fits both A4 and Letter
LINE = 0.135  # inches
LINE_LETTERS, MOST_LINES = 104, 5  # of a finding's reasons
STRETCH_ABOVE = 0.85  # the mean lDDT from which the ordinary scale leaves the map blank
SERIOUS_COLOUR, MINOR_COLOUR, FAINT = "#b5281a", "#b8791f", "0.4"
_STYLE: dict[Any, Any] = {"font.size": 7.5, "axes.titlesize": 8.5, "pdf.fonttype": 42}


def report_files(folder: PathLike) -> list[tuple[Path, FileKind]]:
    """What `write_report` writes, in the form that `check_outputs` takes."""
    kinds: dict[str, FileKind] = {"findings.csv": "table", "residues.csv": "table"}
    kinds["report.pdf"] = "image"
    return [(Path(folder, name), kind) for name, kind in kinds.items()]


def write_report(validation: Validation, folder: PathLike) -> None:
    """Write findings.csv, residues.csv and report.pdf, each atomically."""
    if validation.prediction is None:
        raise DeepaccError("a report needs the prediction that the validation was made with")
    (findings, _), (residues, _), (report, _) = report_files(folder)
    with rc_context(_STYLE), atomic_path(report) as temporary, PdfPages(temporary) as pdf:
        for page in draw_pages(validation, validation.prediction):
            pdf.savefig(page)
    write_text(findings, findings_table(validation))
    write_text(residues, residues_table(validation))


def draw_pages(validation: Validation, prediction: Prediction) -> list[Figure]:
    """The summary, the map, the profile and as many findings as two pages hold."""
    pages = [_new_page()]
    title = textwrap.shorten(validation.name, 60, placeholder="…") or validation.name[:60]
    _write(pages[0], MARGIN, 0.75, f"Validation of {title}", size=14, weight="bold")
    for row, (label, value) in enumerate(validation.summary):
        _write(pages[0], MARGIN, 1.2 + 0.17 * row, label, color=FAINT)
        _write(pages[0], 2.5, 1.2 + 0.17 * row, value[:26] + "…" * (len(value) > 26))
    stretch = prediction.global_lddt > STRETCH_ABOVE
    square = _axes(pages[0], 4.65, 1.25, 2.5, 2.5)
    draw_map(square, prediction, stretch)
    square.locator_params(nbins=5)
    top = _draw_profile_and_tracks(pages[0], 4.45, validation, prediction)
    for note in validation.notes:
        for line in textwrap.wrap(note, 130):
            _write(pages[0], MARGIN, top, line, style="italic")
            top += LINE
    _list_findings(pages, top + 0.2, validation.findings)
    return pages


def _new_page() -> Figure:
    page = Figure((WIDTH, HEIGHT))
    footer = (
        f"deepacc {__version__}. Findings are automatic and need a look at the model. "
        "Ramachandran contours: Top8000, Richardson Lab, Duke University."
    )
    _write(page, MARGIN, HEIGHT - 0.4, footer, color=FAINT, size=6.5)
    return page


def _write(page: Figure, left: float, top: float, text: str, **font: object) -> None:
    """Place a line's baseline, in inches from the page's top left."""
    page.text(left / WIDTH, 1 - top / HEIGHT, text, font, parse_math=False)


def _axes(page: Figure, left: float, top: float, width: float, height: float) -> Axes:
    return page.add_axes(
        (left / WIDTH, 1 - (top + height) / HEIGHT, width / WIDTH, height / HEIGHT)
    )


def _draw_profile_and_tracks(
    page: Figure, top: float, validation: Validation, prediction: Prediction
) -> float:
    """Returns how far down the page they reach, in inches."""
    left, height, tracks = MARGIN + 0.8, 1.1, validation.tracks()
    profile = _axes(page, left, top, WIDTH - MARGIN - left, height)
    draw_profile(profile, prediction)
    profile.set_xlabel("")
    profile.tick_params(labelbottom=False, bottom=False)
    serious = [finding for finding in validation.findings if finding.serious]
    for rank, finding in enumerate(serious, 1):
        first, last = finding.residues[0] - 0.5, finding.residues[-1] + 0.5
        profile.axvspan(first, last, color=SERIOUS_COLOUR, alpha=0.13, linewidth=0)
        if rank <= 9:
            middle, level = (first + last) / 2, 0.03 + 0.1 * ((rank - 1) % 3)
            profile.text(middle, level, str(rank), color=SERIOUS_COLOUR, ha="center", size=6.5)
    strips = _axes(page, left, top + height + 0.05, WIDTH - MARGIN - left, 0.15 * len(tracks))
    draw_tracks(strips, tracks)
    label_residues(strips.xaxis, validation.residues)
    strips.set_xlabel("Residue. Darker is worse; shading marks the serious findings")
    return top + height + 0.15 * len(tracks) + 0.65


def _list_findings(pages: list[Figure], top: float, findings: Sequence[Finding]) -> None:
    heading = "Findings, worst first" if findings else "No findings"
    _write(pages[0], MARGIN, top, heading, size=10, weight="bold")
    top += 0.25
    for rank, finding in enumerate(findings, 1):
        sentence = finding.text[0].upper() + finding.text[1:] + "."
        lines = textwrap.wrap(sentence, LINE_LETTERS, max_lines=MOST_LINES, placeholder=" …")
        if top + LINE * len(lines) > HEIGHT - 0.75:
            if len(pages) == 2:
                rest = f"{len(findings) - rank + 1} more are in findings.csv."
                _write(pages[-1], MARGIN, top + 0.05, rest, style="italic")
                return
            pages.append(_new_page())
            top = 0.8
        colour = SERIOUS_COLOUR if finding.serious else MINOR_COLOUR
        _write(pages[-1], MARGIN + 0.15, top, str(rank), ha="right", color=FAINT)
        _write(pages[-1], MARGIN + 0.22, top, finding.level, color=colour, size=7)
        _write(pages[-1], MARGIN + 0.65, top, finding.place[:14], weight="bold", size=7)
        for line in lines:
            _write(pages[-1], MARGIN + 1.5, top, line, size=7)
            top += LINE
        top += 0.05
