"""PyMOL as a `Viewer`."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pymol import CmdException, cmd, colorprinting

from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.density import Density

from ..palettes import Palette, channels
from ..viewer import Selection, Structure, T, Viewer
from .drawings import read_map
from .structure import ANCHOR_PREFIX, PymolStructure, is_plain, object_matrix, selection_kept

LEGEND = "deepacc_lDDT"
_LISTED = ANCHOR_PREFIX + "listed"  # lets one scan vouch for all objects


def main_window() -> Any:
    """PyMOL's Qt window, or None. Unlike PyMOL's own call, this does not import Qt to find out."""
    return getattr(sys.modules.get("pmg_qt.pymol_qt_gui"), "window", None)


def is_occupied() -> bool:
    if not cmd.lock_attempt():
        return True
    try:
        return bool(cmd.get_modal_draw())
    finally:
        cmd.unlock(-1)


class PymolViewer(Viewer):
    def __init__(self, show_panel: Callable[[], bool]) -> None:
        self._show_panel = show_panel
        self._known: list[PymolStructure] = []

    def is_occupied(self) -> bool:
        return is_occupied()

    def on_main_thread(self, function: Callable[[], T]) -> T:
        return cmd._call_in_gui_thread(function)

    def density_maps(self) -> dict[str, str]:
        names = filter(is_plain, cmd.get_names_of_type("object:map"))
        return {name: name for name in names if not name.startswith("_")}

    def read_density(self, name: str) -> Density:
        return read_map(name).moved(object_matrix(name))

    def structures(self) -> list[Structure]:
        # A familiar name on unlisted atoms is a new object that has taken a deleted one's name.
        listed = set(cmd.get_object_list(f"?{_LISTED}"))
        named = {each.name: each for each in self._known if each.name in listed}
        names = cmd.get_names_of_type("object:molecule")
        for name in set(names) - named.keys():
            named[name] = self.structure(name)
            cmd.select(_LISTED, f"?{_LISTED} or {named[name].everything}")
        return [named[name] for name in names if named[name].exists]

    def structure(self, name: str) -> PymolStructure:
        """The object of this name. Another may have had the name before."""
        for structure in self._known:
            if structure.name == name and structure.find() == name:
                return structure
        for gone in [structure for structure in self._known if not structure.exists]:
            cmd.delete(gone.anchor)
            self._known.remove(gone)
        self._known.append(PymolStructure.of(name))
        return self._known[-1]

    def adopt(self, anchors: Sequence[str]) -> list[PymolStructure]:
        """After a session is opened: the structures of its anchors. Spare anchors are deleted."""
        known = {structure.anchor: structure for structure in self._known if structure.find()}
        for anchor in anchors:
            if not re.fullmatch(ANCHOR_PREFIX + "[0-9a-f]+", anchor):
                raise DeepaccError("the session's results are damaged")
            known[anchor] = known.get(anchor) or PymolStructure(anchor)
        self._known = list(known.values())
        for name in cmd.get_names("selections"):
            if (
                name.startswith(ANCHOR_PREFIX)
                and not name.startswith(tuple(known))
                and is_plain(name)
            ):
                cmd.delete(name)
        return [known[anchor] for anchor in anchors]

    def resolve(self, expression: str) -> list[Selection]:
        """An object's name or a selection expression, object by object."""
        if expression in cmd.get_names_of_type("object:molecule"):
            return [Selection(self.structure(expression))]
        try:
            atoms = cmd.index(expression)
        except CmdException:
            raise DeepaccError(f"{expression!r} is not an object or a selection") from None
        if not atoms:
            raise DeepaccError(f"the selection {expression!r} matches no atoms")
        by_object: dict[str, list[int]] = {}
        for name, index in atoms:
            by_object.setdefault(name, []).append(index)
        selections = []
        for name, indices in by_object.items():
            structure = self.structure(name)
            count, rows = len(structure.atoms()), structure.rows(indices)
            selections.append(Selection(structure, None if len(rows) == count else rows))
        return selections

    def add_structure(self, text: str, format: str, name: str, like: Structure) -> Structure:
        assert isinstance(like, PymolStructure)
        name = cmd.get_unused_name(re.sub(r"[^\w.\-]", "_", name, flags=re.ASCII), 0)
        cmd.load_raw(text, format, name, zoom=0)
        added = self.structure(name)
        if like.exists:
            cmd.set_object_ttt(name, [*like.placement[:3].ravel().tolist(), 0, 0, 0, 1])
            _dress_like(added, like)
        return added

    def select(self, selection: Selection) -> None:
        cmd.select("sele", _expression([selection]), enable=1)

    def zoom(self, selection: Selection, clip: bool = False) -> None:
        atoms = _expression([selection])
        if clip:
            cmd.orient(atoms, state=-1)
            cmd.zoom(atoms, 1, state=-1, complete=1)
            cmd.clip("atoms", 3, atoms, state=-1)
        else:
            cmd.zoom(atoms, 4, state=-1, animate=-1)

    @selection_kept()
    def show_legend(self, palette: Palette | None) -> None:
        if palette is None:
            cmd.delete(LEGEND)
            return
        levels, colours = list(palette.levels), (channels(palette.colours) / 255).tolist()
        if palette.banded:
            levels = np.repeat([*levels, 1.0], 2)[1:-1].tolist()
            colours = np.repeat(colours, 2, 0).tolist()
        wanted = not main_window() or LEGEND in cmd.get_names(enabled_only=1)
        cmd.ramp_new(LEGEND, "none", levels, colours, quiet=1)
        (cmd.enable if wanted else cmd.disable)(LEGEND)

    def show_panel(self) -> bool:
        return self._show_panel()

    def log_command(self, verb: str, selections: Sequence[Selection], **options: object) -> None:
        line = spell(verb, selections, options)
        print(f"PyMOL>{line}")
        cmd.log(line + "\n", f"cmd.do({line!r})\n")

    def inform(self, text: str) -> None:
        print(f" deepacc: {text}")

    def warn(self, text: str) -> None:
        colorprinting.warning(f" deepacc: {text}")


def spell(verb: str, selections: Sequence[Selection], options: dict[str, object]) -> str:
    """A command as it would be typed."""
    where = _expression(selections)
    if verb in ("select", "zoom"):
        return f"select sele, {where}, enable=1" if verb == "select" else f"zoom {where}, 4, -1"
    values = {
        name: _expression([Selection(value)]) if isinstance(value, Structure) else str(value)
        for name, value in options.items()
    }
    if all(re.fullmatch(r"[\w./:+\-]+", value) for value in values.values()):
        parts = [where, *(f"{name}={value}" for name, value in values.items())]
        return f"deepacc_{verb} {', '.join(filter(None, parts))}".strip()
    # PyMOL's own syntax cannot quote every path; Python's can.
    parts = [_literal(where)] * bool(where) + [f"{k}={_literal(v)}" for k, v in values.items()]
    return f"cmd.deepacc_{verb}({', '.join(parts)})"


def _literal(text: str) -> str:
    """A Python string with nothing in it that PyMOL's parser would act on first."""
    escaped = text.encode("unicode_escape").decode()
    return "'" + re.sub(r"""[;'"]""", lambda found: rf"\x{ord(found[0]):02x}", escaped) + "'"


def _expression(selections: Sequence[Selection]) -> str:
    parts = [each.expression(rows) for each, rows in selections if isinstance(each, PymolStructure)]
    return " or ".join(parts)


def _dress_like(added: PymolStructure, like: PymolStructure) -> None:
    """Copy representations, secondary structure and ligands' colours. New atoms follow their Cα."""
    looks: dict[tuple[str, str, str], tuple[int, str, int]] = {}
    keep = "keep((chain, resi, name), (reps, ss, color))"
    cmd.iterate(like.everything, keep, space={"keep": looks.__setitem__})

    def look(chain: str, resi: str, name: str, own: tuple[int, str, int]) -> tuple[int, str, int]:
        return looks.get((chain, resi, name)) or looks.get((chain, resi, "CA"), own)

    dress = "(reps, ss, color) = look(chain, resi, name, (reps, ss, color))"
    cmd.alter(f"{added.everything} and not polymer", dress, space={"look": look})
    dress = "(reps, ss) = look(chain, resi, name, (reps, ss, color))[:2]"
    cmd.alter(f"{added.everything} and polymer", dress, space={"look": look})
    cmd.rebuild(added.everything)
