"""The panel's menu: palette, reference, files. ChimeraX shows it on a right-click as well."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from deepacc_core.export.formats import FORMATS, Format

from ..controller import Controller
from ..palettes import PALETTES
from ..viewer import Selection
from .qt import QtWidgets

_FIGURES = {name: Format(name.upper(), f".{name}") for name in ("png", "pdf", "svg")}
_EXPORTS = FORMATS | {"npz": Format("The whole prediction", ".npz")}


def fill_menu(menu: Any, controller: Controller, chosen: list[Selection]) -> None:
    """Add the entries that apply to `chosen`, which holds one structure or none."""
    click, parent, workspace = controller.click, menu.parentWidget(), controller.workspace
    palettes = menu.addMenu("Palette")
    for name, palette in PALETTES.items():
        _add(
            palettes,
            palette.title,
            partial(click, "palette", name=name),
            name == workspace.palette,
        )
    _add(
        menu, "Colours follow edits", partial(click, "live", on=not workspace.live), workspace.live
    )
    if not chosen:
        return
    structure = chosen[0].structure
    analysis = workspace.analyses.get(structure)
    truth = analysis.truth if analysis else None
    alone = bool(analysis and analysis.scorer.alone)
    _add(menu, "Score each chain alone", partial(click, "score", chosen, alone=not alone), alone)
    references = menu.addMenu("Compare with")
    _add(references, "Nothing", partial(click, "compare", chosen), truth is None)
    for other in controller.viewer.structures():
        if other is not structure:
            compare = partial(click, "compare", chosen, reference=other)
            _add(references, other.name, compare, bool(truth and truth.reference == other.name))
    _add(menu, "Remove dashes", partial(click, "worst", chosen, count=0))
    _add(menu, "Leave the finding", partial(click, "next", chosen, number=0))
    menu.addSeparator()

    def save_figure() -> None:
        if answer := ask_to_save(parent, "Save figure", f"{structure.name}_map", _FIGURES):
            click("map", chosen, file=answer[0])

    def export() -> None:
        if answer := ask_to_save(parent, "Export", f"{structure.name}_scores", _EXPORTS):
            click("export", chosen, file=answer[0], format=answer[1])

    def save_report() -> None:
        if folder := QtWidgets.QFileDialog.getExistingDirectory(parent, "Save report in"):
            click("validate", chosen, folder=folder)

    def open_prediction() -> None:
        if path := ask_to_open(parent, "Open prediction", "deepacc or DeepAccNet (*.npz)"):
            click("open", chosen, file=path)

    _add(menu, "Save figure…", save_figure)
    _add(menu, "Save validation report…", save_report)
    _add(menu, "Export…", export)
    _add(menu, "Open prediction…", open_prediction)


def ask_to_open(parent: Any, title: str, kinds: str) -> str:
    return QtWidgets.QFileDialog.getOpenFileName(parent, title, "", kinds)[0]


def ask_to_save(
    parent: Any, title: str, name: str, formats: dict[str, Format]
) -> tuple[str, str] | None:
    """A path and the name of a format; None if the user cancels."""
    filters = {f"{each.description} (*{each.suffix})": key for key, each in formats.items()}
    dialog = QtWidgets.QFileDialog(parent, title)
    dialog.setAcceptMode(QtWidgets.QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(filters))
    dialog.selectFile(Path(name).name.replace(".", "_"))

    def use_suffix(chosen: str) -> None:
        # The dialog must add the suffix itself, or it would not ask before overwriting.
        dialog.setDefaultSuffix(formats[filters[chosen]].suffix[1:])

    use_suffix(next(iter(filters)))
    dialog.filterSelected.connect(use_suffix)
    if not dialog.exec():
        return None
    return dialog.selectedFiles()[0], filters[dialog.selectedNameFilter()]


def _add(menu: Any, text: str, action: Callable[[], None], checked: bool | None = None) -> None:
    entry = menu.addAction(text.replace("&", "&&"))
    entry.setCheckable(checked is not None)
    entry.setChecked(bool(checked))
    entry.triggered.connect(lambda *_: action())
