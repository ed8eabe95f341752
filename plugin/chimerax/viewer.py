"""ChimeraX as a `Viewer`."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from chimerax.atomic import AtomicStructure
from chimerax.core.commands import StringArg, log_equivalent_command, run
from chimerax.core.objects import Objects

from deepacc_core.errors import DeepaccError

from ..commands import COMMANDS, Scope
from ..palettes import Palette, html
from ..viewer import Selection, Structure, Viewer
from .structure import ChimeraxStructure


class ChimeraxViewer(Viewer):
    def __init__(self, session: Any) -> None:
        self.session = session
        self._known: dict[Any, ChimeraxStructure] = {}
        self._legend: Palette | None = None

    def structures(self) -> list[Structure]:
        self._known = {model: each for model, each in self._known.items() if each.exists}
        models = self.session.models.list(type=AtomicStructure)
        return [self.structure(model) for model in sorted(models, key=lambda model: model.id)]

    def structure(self, model: Any) -> ChimeraxStructure:
        return self._known.setdefault(model, ChimeraxStructure(model))

    def resolve(self, atoms: Any) -> list[Selection]:
        """A collection of atoms, structure by structure."""
        if not len(atoms):
            raise DeepaccError("the specifier matches no atoms")
        selections = []
        for model, own in sorted(atoms.by_structure, key=lambda part: part[0].id):
            structure = self.structure(model)
            rows = np.flatnonzero(structure.collection().mask(own))
            selections.append(Selection(structure, None if len(rows) == model.num_atoms else rows))
        return selections

    def add_structure(self, text: str, format: str, name: str, like: Structure) -> Structure:
        assert isinstance(like, ChimeraxStructure)
        if format == "pdb":
            from chimerax.pdb import open_pdb as open_file
        else:
            from chimerax.mmcif import open_mmcif as open_file
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"refined.{format}")
            path.write_text(text, "utf-8")
            (model,), _ = open_file(self.session, str(path), name, log_info=False)
        model.name, model.filename = name, None
        self.session.models.add([model])
        if like.exists:
            model.scene_position = like.model.scene_position
        return self.structure(model)

    def select(self, selection: Selection) -> None:
        from chimerax.std_commands.select import select

        select(self.session, _objects(selection))

    def zoom(self, selection: Selection) -> None:
        from chimerax.std_commands.view import view

        view(self.session, _objects(selection), clip=False)

    def show_legend(self, palette: Palette | None) -> None:
        # ChimeraX has one key. It is removed only if it is ours.
        if self.session.ui.is_gui and (palette or self._legend):
            run(self.session, key_command(palette) if palette else "key delete", log=False)
        self._legend = palette

    def show_panel(self) -> bool:
        if self.session.ui.is_gui:
            from .tool import Tool

            Tool.get_singleton(self.session)
        return self.session.ui.is_gui

    def log_command(self, verb: str, selections: Sequence[Selection], **options: object) -> None:
        log_equivalent_command(self.session, spell(verb, selections, options))

    def inform(self, text: str) -> None:
        self.session.logger.info(f"deepacc: {text}")

    def warn(self, text: str) -> None:
        self.session.logger.warning(f"deepacc: {text}")


def spell(verb: str, selections: Sequence[Selection], options: dict[str, object]) -> str:
    """A command as it would be typed."""
    where = _spec(selections)
    if verb in ("select", "zoom"):
        return f"select {where}" if verb == "select" else f"view {where} clip false"
    words = ["deepacc", verb, where]
    for name, value in options.items():
        words += [name] * (COMMANDS[verb].scope is not Scope.NOTHING)
        if isinstance(value, Structure):
            words.append(_spec([Selection(value)]))
        else:
            words.append(StringArg.unparse(str(value)))
    return " ".join(filter(None, words))


def key_command(palette: Palette) -> str:
    labels = [f"{level:g}" for level in palette.levels]
    if palette.banded:
        labels = [f"<{labels[1]}", *(f"≥{label}" for label in labels[1:])]
    stops = " ".join(
        f"{html(rgb)}:{text}" for rgb, text in zip(palette.colours, labels, strict=True)
    )
    treatment = "distinct" if palette.banded else "blended"
    return f"key {stops} pos 0.3,0.06 size 0.4,0.03 fontSize 14 colorTreatment {treatment}"


def _spec(selections: Sequence[Selection]) -> str:
    return " ".join(
        each.spec(rows) for each, rows in selections if isinstance(each, ChimeraxStructure)
    )


def _objects(selection: Selection) -> Any:
    structure, rows = selection
    assert isinstance(structure, ChimeraxStructure)
    atoms = structure.collection(rows)
    return Objects(atoms=atoms, bonds=atoms.intra_bonds)
