"""A PyMOL object as a `Structure`."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymol import cmd

from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.atom_table import AtomTable
from deepacc_core.molecule.density import Density
from deepacc_core.molecule.environment import Crystal
from deepacc_core.prediction.regions import runs

from ..viewer import Motion, Rows, Structure, Swatches
from . import drawings

ANCHOR_PREFIX = "_deepacc_"
_TRUE_COLOUR = 0x40000000  # marks a colour index that is itself 0xRRGGBB
_DASH_STYLE = {
    "dash_radius": 0.14,
    "dash_gap": 0.6,
    "dash_length": 0.4,
    "label_position": (0, 1.5, 15),
}
_FIELDS = (
    "segi chain resi resv resn name alt q elem type b formal_charge x y z rank ID index".split()
)
_FEW_MOVED = 0.2  # of the atoms; past it, reading all is as quick


class _Read(NamedTuple):
    state: int
    table: AtomTable
    coordinate_set: NDArray[np.float32]


def is_plain(name: str) -> bool:
    """Whether PyMOL would read this name as a name, and not as a pattern or an expression."""
    return bool(re.fullmatch(r"\w[\w.\-]*", name, re.ASCII)) and cmd.get_legal_name(name) == name


def object_matrix(name: str, state: int = 1, with_drag: bool = True) -> Motion:
    """All the motions of an object; dragging it with the mouse moves only its drawing."""
    return np.reshape(cmd.get_object_matrix(name, state, int(with_drag)), (4, 4))


def active_selections() -> list[str]:
    return list(filter(is_plain, cmd.get_names("public_selections", enabled_only=1)))


@contextmanager
def selection_kept() -> Iterator[None]:
    """PyMOL deselects whenever an object is made, even a legend or a dash."""
    active = active_selections()
    yield
    for name in active:
        cmd.enable(name)


class PymolStructure(Structure):
    """PyMOL objects have no identity but their names, so a hidden selection stands for each.

    This anchor follows a rename, empties on deletion, is saved in sessions and is not copied. It
    also keeps the user's own names out of the expressions that are built here.
    """

    def __init__(self, anchor: str) -> None:
        self.anchor = anchor
        self.everything = f"(byobject ?{anchor})"
        self._name = ""
        self._indices = np.zeros(0, np.int64)  # PyMOL's index of each row
        self._serials: list[int] = []
        self._latest: _Read | None = None
        self._residues: list[tuple[str, int]] = []
        self._swatch_indices: list[int] = []
        self._swatch_codes: list[int] = []
        self._drawings: set[str] = set()
        self.find()

    @classmethod
    def of(cls, name: str) -> PymolStructure:
        anchor = ANCHOR_PREFIX + uuid.uuid4().hex[:10]
        cmd.select_list(anchor, name, [1], mode="index")
        cmd.select(anchor, f"byobject ?{anchor}")
        return cls(anchor)

    def find(self) -> str:
        """Look the object up through its anchor; "" once it is gone. This costs a full scan."""
        self._name = "".join(cmd.get_object_list(f"?{self.anchor}")[:1])
        while not self._name and self._drawings:
            cmd.delete(self._drawings.pop())
        return self._name

    @property
    def name(self) -> str:
        return (
            self._name if not self._name or self._name in cmd.get_names("objects") else self.find()
        )

    @property
    def exists(self) -> bool:
        return bool(self.name)

    @property
    def state(self) -> int:
        shown = cmd.get_setting_int("state", self.name)
        return min(max(shown, 1), max(cmd.count_states(self.everything), 1))

    def atoms(self) -> AtomTable:
        if not self.find() or not (columns := self._columns(self.everything, _FIELDS))[0]:
            raise DeepaccError(f"{self.name or 'the structure'} has no atoms")
        order = _file_order(columns[:3], np.array(columns[-3]), np.array(columns[-2])).tolist()
        (
            segi,
            chain,
            resi,
            resv,
            resn,
            name,
            alt,
            q,
            elem,
            kind,
            b,
            charge,
            *xyz,
            _,
            serial,
            index,
        ) = ([column[row] for row in order] for column in columns)
        self._indices, self._residues = np.array(index), list(zip(chain, resv, strict=True))
        self._serials = serial
        table = AtomTable(
            chain, segi, resv, [text.lstrip("-0123456789") for text in resi], resn, name, alt, q,
            np.array(xyz, np.float32).T.copy(),
            element=elem, hetero=[text == "HETATM" for text in kind], b_factor=b, charge=charge,
            crystal=self._crystal(), seqres=self._seqres(len(order)),
            experimental=_has_displacements(name, b) or None,
        )  # fmt: skip
        self._latest = _Read(self.state, table, self._coordinate_set())
        return table

    def nudged_atoms(self) -> AtomTable:
        latest, now = self._latest, self._coordinate_set()
        if not latest or (latest.state, latest.coordinate_set.shape) != (self.state, now.shape):
            return self.atoms()
        table, moved = latest.table, (now != latest.coordinate_set).any(1)
        if not 0 < moved.sum() < _FEW_MOVED * len(now):
            return self.atoms()
        # A coordinate set has an order of its own, so the atoms are known by where they were.
        rows = np.flatnonzero(np.isin(table.xyz, latest.coordinate_set[moved]).all(1))
        rows = rows[np.argsort(self._indices[rows])]
        with self._chosen(self.indices(rows)) as chosen:
            *labels, x, y, z = self._columns(chosen, ("ID", "resn", "name", "x", "y", "z"))
        known = self._serials, table.residue_name, table.name
        expected = [[column[row] for row in rows.tolist()] for column in known]
        if len(rows) < moved.sum() or labels != expected:
            return self.atoms()
        xyz = table.xyz.copy()
        xyz[rows] = np.column_stack([x, y, z])
        self._latest = _Read(self.state, replace(table, xyz=xyz, crystal=self._crystal()), now)
        return self._latest.table

    def _columns(self, selection: str, fields: Sequence[str]) -> list[list[Any]]:
        found: list[Any] = []
        expression = f"add(({', '.join(fields)}))"
        cmd.iterate_state(self.state, selection, expression, space={"add": found.extend})
        return [found[field :: len(fields)] for field in range(len(fields))]

    @contextmanager
    def _chosen(self, indices: Sequence[int]) -> Iterator[str]:
        """The name of a passing selection of these atoms."""
        with selection_kept():
            cmd.select_list(name := f"{self.anchor}_chosen", self.name, indices, mode="index")
            try:
                yield name
            finally:
                cmd.delete(name)

    def _coordinate_set(self) -> NDArray[np.float32]:
        """(atoms, 3); none for an object whose name cannot be given to PyMOL."""
        xyz = cmd.get_coordset(self.name, self.state) if is_plain(self.name) else None
        return np.zeros((0, 3), np.float32) if xyz is None else xyz

    def stamp(self) -> object:
        name = self.name
        return (name, hash(self._coordinate_set().tobytes())) if is_plain(name) else object()

    @property
    def placement(self) -> Motion:
        whole = object_matrix(self.name, self.state)
        return whole @ np.linalg.inv(self._history())

    def move(self, motion: Motion) -> None:
        own = np.linalg.inv(self.placement) @ motion @ self.placement
        if is_plain(name := self.find()):
            cmd.transform_object(name, own.ravel().tolist(), state=0, homogenous=1)

    def _history(self) -> Motion:
        """What `align` and its like have done to the coordinates. In another `matrix_mode` they
        move only the drawing."""
        if cmd.get_setting_int("matrix_mode", self.name) > 0:
            return np.eye(4)
        return object_matrix(self.name, self.state, with_drag=False)

    def _crystal(self) -> Crystal | None:
        symmetry = cmd.get_symmetry(self.everything, self.state)
        if not symmetry:
            return None
        # PyMOL holds a cell in single precision, and files give it to three decimals.
        cell = tuple(round(value, 3) for value in symmetry[:6])
        return Crystal(cell, symmetry[6], self._history())

    def _seqres(self, placed: int) -> dict[str, list[str]] | None:
        """PyMOL drops SEQRES, but gives an mmCIF file's absent residues an unplaced Cα."""
        if cmd.count_atoms(self.everything) == placed:
            return None
        names: dict[str, dict[tuple[str, str], str]] = {}
        keep = "names.setdefault(chain, {}).setdefault((segi, resi), resn)"
        alpha_carbons = f"{self.everything} and name CA and elem C and (polymer or not state 1)"
        cmd.iterate(alpha_carbons, keep, space={"names": names})
        return {chain: list(residues.values()) for chain, residues in names.items()}

    def rows(self, indices: Sequence[int]) -> Rows:
        """The rows of those atoms that are in the current state."""
        return np.flatnonzero(np.isin(self._indices, indices))

    def indices(self, rows: Rows) -> list[int]:
        return self._indices[rows].tolist()

    def selected(self) -> Rows:
        found = [cmd.index(f"?{name} and {self.everything}") for name in active_selections()]
        return self.rows([index for atoms in found for _, index in atoms])

    def expression(self, rows: Rows | None) -> str:
        """These atoms as a user would select them: by residue if that is exact, else by index."""
        whole = self.name if is_plain(self.name) else self.everything
        if rows is None or not len(rows):
            return whole if rows is None else "none"
        wanted = sorted(self.indices(rows))
        by_index = f"{whole} and index {_spans(wanted)}"
        residues = {self._residues[row] for row in rows.tolist()}
        if not all(re.fullmatch(r"\w*", chain) for chain, _ in residues):
            return by_index
        parts = [
            f"chain {chain or repr('')} and resi {_spans([number for _, number in same])}"
            for chain, same in groupby(sorted(residues), lambda residue: residue[0])
        ]
        by_residue = f"{whole} and " + (parts[0] if len(parts) == 1 else f"({' or '.join(parts)})")
        return by_residue if [index for _, index in cmd.index(by_residue)] == wanted else by_index

    def swatches(self) -> Swatches:
        found: list[Any] = []  # flat, as many small tuples keep the garbage collector busy
        cmd.iterate(self.everything, "add((index, ID, name, color))", space={"add": found.extend})
        indices, serials, names, codes = (found[field::4] for field in range(4))
        serial_of = np.full(self._indices.max(initial=len(indices)) + 1, -1)
        serial_of[indices] = serials
        if not np.array_equal(serial_of[self._indices], self._serials):
            self.atoms()  # PyMOL has sorted its atoms since they were read
        row_of = np.full(len(indices) + 1, -1)
        row_of[self._indices] = np.arange(len(self._indices))
        self._swatch_indices, self._swatch_codes = indices, codes
        return Swatches(list(map("{} {}".format, serials, names)), row_of[indices], codes)

    def set_colours(self, codes: Sequence[int], undoable: bool) -> None:
        swatches = zip(self._swatch_indices, codes, self._swatch_codes, strict=True)
        changed = {index: code for index, code, was in swatches if code != was}
        # After an edit few colours change, and altering an atom is slow.
        with self._chosen(list(changed)) as chosen:
            cmd.alter(chosen, "color = codes[index]", space={"codes": changed})
            cmd.recolor(chosen)

    def recoloured(self, code: int, rgb: int) -> int:
        return _TRUE_COLOUR | rgb

    @selection_kept()
    def draw_pairs(self, group: str, pairs: Rows, rgb: int, labelled: bool) -> None:
        name = f"deepacc_{group}"
        cmd.delete(name)
        for ends in self._indices[pairs].tolist():
            first, second = (f"{self.everything} and index {index}" for index in ends)
            cmd.distance(name, first, second, cutoff=1e6, label=int(labelled), zoom=0)
        if len(pairs):
            self._drawings.add(name)
            cmd.set("dash_color", f"0x{rgb:06x}", name)
            for setting, value in _DASH_STYLE.items():
                cmd.set(setting, value, name)

    @selection_kept()
    def draw_lines(self, group: str, ends: NDArray[np.floating], rgb: int, radius: float) -> None:
        cmd.delete(name := f"deepacc_{group}")
        if len(ends):
            self._drawings.add(name)
            drawings.draw_rods(name, ends, rgb, radius, self.placement)

    @selection_kept()
    def draw_density(self, box: Density | None, level: float) -> None:
        for name in (drawings.MESH, drawings.BOX):
            cmd.delete(name)
        if box:
            self._drawings |= {drawings.MESH, drawings.BOX}
            drawings.draw_mesh(box, level, self.placement)

    @selection_kept()
    def show_sticks(self, rows: Rows) -> None:
        drawings.close_up(self.anchor, self.expression(rows) if len(rows) else None)

    def set_shown(self, shown: bool) -> None:
        # These commands take patterns, so an odd name could reach other objects.
        if is_plain(name := self.find()):
            (cmd.enable if shown else cmd.disable)(name)

    def delete(self) -> None:
        if name := self.find():
            doomed = cmd.get_unused_name("deepacc_discarded")
            cmd.set_name(name, doomed)
            cmd.delete(doomed)
            self.find()  # which takes its drawings away, before another's take their names


def _has_displacements(names: Sequence[str], b_factors: Sequence[float]) -> bool:
    """PyMOL forgets the method, and a cryo-EM model has no cell to show that it is experimental.

    Unlike a predictor's confidence, real B-factors pass 100 or grow along the side chains.
    """
    values, name = np.array(b_factors), np.array(names)
    is_alpha, is_outer = name == "CA", np.isin(name, ["CG", "CD", "CE", "CZ"])
    if not (is_alpha.any() and is_outer.any()):
        return False
    own_alpha = values[is_alpha][np.maximum(np.cumsum(is_alpha) - 1, 0)]
    return bool(np.quantile(values, 0.98) > 100 or (values > own_alpha)[is_outer].mean() > 0.55)


def _spans(numbers: Sequence[int]) -> str:
    """Sorted numbers in PyMOL's range syntax, where a minus sign needs a backslash."""
    present = np.zeros(numbers[-1] - numbers[0] + 1, bool)
    present[np.subtract(numbers, numbers[0])] = True
    ends = (sorted({run[0] + numbers[0], run[-1] + numbers[0]}) for run in runs(present))
    return "+".join("-".join(str(end).replace("-", r"\-") for end in pair) for pair in ends)


def _file_order(
    labels: Sequence[Sequence[str]], rank: NDArray[np.int64], serial: NDArray[np.int64]
) -> Rows:
    """Undo PyMOL's sorting, which mixes up chains that share an id and odd insertion codes.

    `labels` are the segment, chain and number columns. `rank` is an atom's place in its file. Added
    atoms have none, and a mutated residue has ranks from another file; these stay beside their
    neighbours in PyMOL's order.
    """
    order = np.lexsort((serial, rank))
    repeated = np.zeros(len(rank), bool)
    repeated[order[1:]] = (np.diff(rank[order]) == 0) & (rank[order[1:]] >= 0)
    if not repeated.any() and rank.min() >= 0:
        return order
    place, residues = rank.astype(float), list(zip(*labels, strict=True))
    for _, same_chain in groupby(range(len(rank)), lambda row: residues[row][:2]):
        groups = [list(rows) for _, rows in groupby(same_chain, residues.__getitem__)]
        trusted = [
            [] if repeated[rows].any() else [row for row in rows if rank[row] >= 0]
            for rows in groups
        ]
        last = next((rank[rows].min() - 0.75 for rows in trusted if rows), np.inf)
        for rows, known in zip(groups, trusted, strict=True):
            last = float(rank[known].max()) if known else last
            place[[row for row in rows if row not in known]] = last + 0.5
    return np.argsort(place, kind="stable")
