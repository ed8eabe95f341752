"""Turns what is pointed at in the panel into commands and selections in the viewer."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from deepacc_core.errors import DeepaccError

from ..controller import Controller
from ..viewer import Selection, Structure


class Gestures:
    """`structure` is the one that the panel's list names, whether or not it has been scored."""

    def __init__(self, controller: Controller) -> None:
        self.controller, self.workspace = controller, controller.workspace
        self.structure: Structure | None = None

    @property
    def chosen(self) -> list[Selection]:
        return [Selection(self.structure)] if self.structure and self.structure.exists else []

    def click(self, verb: str, **options: Any) -> None:
        self.controller.click(verb, self.chosen, **options)

    def click_on(self, verb: str, *groups: Iterable[int], **options: Any) -> None:
        """Run a command on residues of the analysis that the panel shows."""
        if selection := self._atoms_of(groups):
            self.controller.click(verb, [selection], **options)

    def select(self, *groups: Iterable[int], zoom: bool = False) -> None:
        if selection := self._atoms_of(groups):
            viewer = self.controller.viewer
            viewer.log_command("select", [selection])
            viewer.select(selection)
            if zoom:
                viewer.log_command("zoom", [selection])
                viewer.zoom(selection)
            self.workspace.changed()

    def refine(self, effort: str) -> None:
        """Refine what is selected in 3D; with nothing selected, the unreliable regions."""
        for structure, _ in self.chosen:
            self.workspace.check(structure)
            rows = structure.selected()
            selection = Selection(structure, rows if len(rows) else None)
            self.controller.click("refine", [selection], effort=effort)

    def _atoms_of(self, groups: Iterable[Iterable[int]]) -> Selection | None:
        """None if the analysis no longer fits its structure."""
        structure, analysis = self.workspace.current, self.workspace.analysis
        with suppress(DeepaccError):
            if structure and analysis:
                reading = self.workspace.read(structure)
                if reading.residues == analysis.reading.residues:
                    return Selection(structure, reading.rows_of(analysis.mask(*groups)))
        return None
