"""A ChimeraX model as a `Structure`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from chimerax.atomic import Atom, concise_residue_spec
from chimerax.core.undo import UndoState
from chimerax.geometry import Place
from numpy.typing import NDArray

from deepacc_core.amino_acids import RESIDUE_NAMES
from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.atom_table import AtomTable
from deepacc_core.molecule.density import Density
from deepacc_core.molecule.residue_names import NUCLEOTIDES

from ..palettes import channels, packed
from ..viewer import Motion, Rows, Structure, Swatches
from . import drawings
from .header import read_header

ATTRIBUTE = "deepacc_lddt"
_ALPHA = 0xFF000000
_STANDARD = {*RESIDUE_NAMES.values(), *NUCLEOTIDES}


class ChimeraxStructure(Structure):
    def __init__(self, model: Any) -> None:
        self.model = model
        self._sticks: Any = None

    @property
    def name(self) -> str:
        return self.model.name if self.exists else ""

    @property
    def exists(self) -> bool:
        return not self.model.deleted

    def collection(self, rows: Rows | None = None) -> Any:
        """The atoms in the order of the table."""
        atoms = self.model.residues.atoms
        return atoms if rows is None else atoms[rows]

    def spec(self, rows: Rows | None) -> str:
        """These atoms' residues as a user would specify them."""
        if rows is None:
            return f"#{self.model.id_string}"
        spec = concise_residue_spec(self.model.session, self.collection(rows).unique_residues)
        return spec if spec.startswith("#") else f"#{self.model.id_string}{spec}"

    def atoms(self) -> AtomTable:
        atoms, residues = self.collection(), self.model.residues
        if not len(atoms):
            raise DeepaccError(f"{self.name} has no atoms")

        def each_atom(values: Sequence[Any]) -> list[Any]:
            return np.repeat(values, residues.num_atoms).tolist()

        return AtomTable(
            chain=each_atom([chain.strip() for chain in residues.chain_ids]),
            segment=each_atom([getattr(residue, "pdb_segment", "") or "" for residue in residues]),
            number=each_atom(residues.numbers),
            insertion=each_atom([code.strip() for code in residues.insertion_codes]),
            residue_name=each_atom(residues.names),
            name=atoms.names,
            altloc=[""] * len(atoms),  # ChimeraX gives the conformer that it shows
            occupancy=atoms.occupancies,
            xyz=atoms.coords.astype(np.float32),
            element=atoms.element_names,
            hetero=each_atom([name not in _STANDARD for name in residues.names]),
            b_factor=atoms.bfactors,
            **self._header,
        )

    @cached_property
    def _header(self) -> dict[str, Any]:
        return read_header(self.model)

    def stamp(self) -> object:
        return self.name, hash(self.model.atoms.coords.tobytes())

    @property
    def file(self) -> str | None:
        return getattr(self.model, "filename", None)

    @property
    def placement(self) -> Motion:
        return drawings.as_motion(self.model.scene_position)

    def move(self, motion: Motion) -> None:
        self.model.scene_position = Place(motion[:3]) * self.model.scene_position

    def selected(self) -> Rows:
        return np.flatnonzero(self.collection().selecteds)

    def swatches(self) -> Swatches:
        atoms, residues = self.collection(), self.model.residues
        first_atoms = np.cumsum(residues.num_atoms, dtype=np.int64) - residues.num_atoms.astype(int)
        keys = list(map("{} {}".format, atoms.serial_numbers.tolist(), atoms.names))
        keys += [f"{keys[row]} {part}" for part in ("ribbon", "ring") for row in first_atoms]
        rgba = np.concatenate([getattr(*each) for each in self._coloured()]).astype(np.int64)
        return Swatches(
            keys,
            np.concatenate([np.arange(len(atoms)), first_atoms, first_atoms]),
            (rgba[:, 3] << 24 | packed(rgba[:, :3])).tolist(),
        )

    def set_colours(self, codes: Sequence[int], undoable: bool) -> None:
        rgba = np.column_stack([channels(codes), np.array(codes) >> 24]).astype(np.uint8)
        undo = UndoState("deepacc colours")
        for owner, attribute in self._coloured():
            colours, rgba = rgba[: len(owner)], rgba[len(owner) :]
            undo.add(owner, attribute, getattr(owner, attribute), colours)
            setattr(owner, attribute, colours)
        if undoable:
            self.model.session.undo.register(undo)

    def recoloured(self, code: int, rgb: int) -> int:
        return code & _ALPHA | rgb

    def publish(self, scores: NDArray[np.float32] | None) -> None:
        residues = self.model.residues
        last_atoms = np.cumsum(residues.num_atoms, dtype=np.int64) - 1
        values = np.full(len(residues), np.nan) if scores is None else scores[last_atoms]
        for residue, value in zip(residues, values.tolist(), strict=True):
            if not np.isnan(value):
                setattr(residue, ATTRIBUTE, value)
            elif hasattr(residue, ATTRIBUTE):
                delattr(residue, ATTRIBUTE)

    def draw_pairs(self, group: str, pairs: Rows, rgb: int, labelled: bool) -> None:
        name, session = f"deepacc {group.replace('_', ' ')}", self.model.session
        if earlier := self.model.pseudobond_group(name, create_type=None):
            session.models.close([earlier])
        if not len(pairs):
            return
        dashes = self.model.pseudobond_group(name)
        ends = self.collection(pairs.ravel())
        for first, second in zip(ends[0::2], ends[1::2], strict=True):
            dashes.new_pseudobond(first, second)
        dashes.color, dashes.radius, dashes.dashes = (*channels(rgb).tolist(), 255), 0.12, 8
        # A dash is drawn only between shown atoms; the Cα joins each to its ribbon.
        nearby = ends.unique_residues.atoms
        ends.displays = nearby[nearby.names == "CA"].displays = True
        if labelled and session.ui.is_gui:
            session.pb_dist_monitor.add_group(dashes)

    def draw_lines(self, group: str, ends: NDArray[np.floating], rgb: int, radius: float) -> None:
        self._close_child(name := f"deepacc {group}")
        if len(ends):
            self.model.add([drawings.rods(self.model.session, name, ends, rgb, radius)])

    def draw_density(self, box: Density | None, level: float) -> None:
        self._close_child(name := "deepacc density")
        if box:
            self.model.add([drawings.mesh(self.model.session, name, box, level)])

    def show_sticks(self, rows: Rows) -> None:
        if self._sticks:
            atoms, residues = self._sticks
            atoms.displays, residues.ribbon_hide_backbones = False, True
        atoms = self.collection(rows)
        residues = atoms.unique_residues
        hidden = atoms[~atoms.displays & (atoms.element_numbers > 1)]
        self._sticks = hidden, residues[residues.ribbon_hide_backbones]
        hidden.displays, hidden.draw_modes = True, Atom.STICK_STYLE
        residues.ribbon_hide_backbones = False

    def _close_child(self, name: str) -> None:
        children = [each for each in self.model.child_models() if each.name == name]
        self.model.session.models.close(children)

    def set_shown(self, shown: bool) -> None:
        self.model.display = shown

    def delete(self) -> None:
        self.model.session.models.close([self.model])

    def _coloured(self) -> list[tuple[Any, str]]:
        residues = self.model.residues
        return [
            (self.collection(), "colors"),
            (residues, "ribbon_colors"),
            (residues, "ring_colors"),
        ]
