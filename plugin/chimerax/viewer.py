"""ChimeraX as a `Viewer`."""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from chimerax.atomic import AtomicStructure
from chimerax.core.commands import StringArg, log_equivalent_command
from chimerax.core.objects import Objects

from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.density import Density

from ..commands import COMMANDS, Scope
from ..palettes import Palette
from ..resources import missing_matplotlib
from ..viewer import Selection, Structure, Viewer
from .drawings import read_volume
from .legend import show_key
from .structure import ChimeraxStructure


class ChimeraxViewer(Viewer):
    def __init__(self, session: Any) -> None:
        self.session = session
        self._known: dict[Any, ChimeraxStructure] = {}

    def structures(self) -> list[Structure]:
        self._known = {model: each for model, each in self._known.items() if each.exists}
        models = self.session.models.list(type=AtomicStructure)
        return [self.structure(model) for model in sorted(models, key=lambda model: model.id)]

    def density_maps(self) -> dict[str, str]:
        return {name: f"{name} {volume.name}" for name, volume in self._volumes().items()}

    def read_density(self, name: str) -> Density:
        return read_volume(self._volumes()[name])

    def _volumes(self) -> dict[str, Any]:
        if "chimerax.map" not in sys.modules:  # then no map has been opened
            return {}
        volumes = self.session.models.list(type=sys.modules["chimerax.map"].Volume)
        return {f"#{each.id_string}": each for each in volumes if each.name != "deepacc density"}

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

    def zoom(self, selection: Selection, clip: bool = False) -> None:
        # The `view` command would refuse atoms that are not displayed yet.
        view, bounds = self.session.main_view, _objects(selection).bounds()
        view.view_all(bounds, pad=0.05)
        depth = bounds.radius() * view.camera.view_direction()
        for plane, sign in (("near", -1), ("far", 1)):
            if clip:
                view.clip_planes.set_clip_position(plane, bounds.center() + sign * depth, view)
            else:
                view.clip_planes.remove_plane(plane)
        view.center_of_rotation = bounds.center()

    def show_legend(self, palette: Palette | None) -> None:
        if self.session.ui.is_gui:
            show_key(self.session, palette)

    def show_panel(self) -> bool:
        if not self.session.ui.is_gui:
            return False
        if cause := missing_matplotlib():
            self.warn(cause)
            return False
        bundle = self.session.toolshed.find_bundle("ChimeraX-deepacc", self.session.logger)
        bundle.start_tool(self.session, "deepacc")
        return True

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
        keyword = re.sub("_(.)", lambda letter: letter[1].upper(), name)
        words += [keyword] * (COMMANDS[verb].scope is not Scope.NOTHING)
        if isinstance(value, Structure):
            words.append(_spec([Selection(value)]))
        else:
            words.append(StringArg.unparse(str(value)))
    return " ".join(filter(None, words))


def _spec(selections: Sequence[Selection]) -> str:
    return " ".join(
        each.spec(rows) for each, rows in selections if isinstance(each, ChimeraxStructure)
    )


def _objects(selection: Selection) -> Any:
    structure, rows = selection
    assert isinstance(structure, ChimeraxStructure)
    atoms = structure.collection(rows)
    return Objects(atoms=atoms, bonds=atoms.intra_bonds)
