"""What the controller needs from a viewer: atoms in; colours, selections and models out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from deepacc_core.molecule.atom_table import AtomTable
from deepacc_core.molecule.density import Density

from .palettes import Palette

Rows = NDArray[np.int64]
"""Positions in the table that `Structure.atoms` last gave."""
Motion = NDArray[np.float64]
"""A rigid motion (4, 4), which acts on column vectors."""
T = TypeVar("T")


class Swatches(NamedTuple):
    """Everything in a structure that has a colour.

    Each has a key that survives edits, an atom of its residue (-1 if in another state), and the
    viewer's code for its colour. A code's low 24 bits are 0xRRGGBB wherever deepacc set it.
    """

    keys: list[str]
    rows: Rows
    codes: list[int]


class Structure(ABC):
    """One molecular object. A viewer gives the same instance for it, whatever its name."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def atoms(self) -> AtomTable:
        """The atoms of the current state, in file order, with what is known of the header."""

    def nudged_atoms(self) -> AtomTable:
        """As `atoms`, but it may be sooner by missing changes to atoms that have not moved."""
        return self.atoms()

    @abstractmethod
    def stamp(self) -> object:
        """A quickly made value that changes when atoms move, come or go."""

    @property
    def file(self) -> str | None:
        """The path that it was opened from, if the viewer remembers."""
        return None

    @property
    @abstractmethod
    def placement(self) -> Motion:
        """What takes the coordinates of `atoms` to where they are drawn."""

    @abstractmethod
    def move(self, motion: Motion) -> None:
        """Move it in the scene, as the viewer's own superposition would."""

    @abstractmethod
    def selected(self) -> Rows:
        """At least one atom of each residue that the user has selected."""

    @abstractmethod
    def swatches(self) -> Swatches: ...

    @abstractmethod
    def set_colours(self, codes: Sequence[int], undoable: bool) -> None:
        """Set every colour, in the order of the latest `swatches`."""

    @abstractmethod
    def recoloured(self, code: int, rgb: int) -> int:
        """The code of a swatch once it is given another colour."""

    @abstractmethod
    def draw_pairs(self, group: str, pairs: Rows, rgb: int, labelled: bool) -> None:
        """Replace the dashes called `group` with ones between these (n, 2) atoms."""

    @abstractmethod
    def draw_lines(self, group: str, ends: NDArray[np.floating], rgb: int, radius: float) -> None:
        """Replace the rods called `group` with ones between these (n, 2, 3) points."""

    @abstractmethod
    def draw_density(self, box: Density | None, level: float) -> None:
        """Replace the local mesh with the contour of a box whose axes are x, y and z."""

    @abstractmethod
    def show_sticks(self, rows: Rows) -> None:
        """Show these atoms as sticks, and hide those that the last call brought out."""

    @abstractmethod
    def set_shown(self, shown: bool) -> None: ...

    @abstractmethod
    def delete(self) -> None: ...

    def publish(self, scores: NDArray[np.float32] | None) -> None:  # noqa: B027
        """Offer each atom's lDDT (NaN for none) to the viewer's own commands, or withdraw it."""


class Selection(NamedTuple):
    """Atoms of one structure; all of them if `rows` is None."""

    structure: Structure
    rows: Rows | None = None


class Viewer(ABC):
    def is_occupied(self) -> bool:
        """Whether a question would have to wait, as it does while a ray-traced image is made."""
        return False

    def on_main_thread(self, function: Callable[[], T]) -> T:
        """Call a function from whichever thread runs a user's script."""
        return function()

    @abstractmethod
    def structures(self) -> list[Structure]: ...

    @abstractmethod
    def density_maps(self) -> dict[str, str]:
        """The open maps: a title for each, under the name that a command takes."""

    @abstractmethod
    def read_density(self, name: str) -> Density:
        """One of `density_maps`, where it is drawn."""

    @abstractmethod
    def add_structure(self, text: str, format: str, name: str, like: Structure) -> Structure:
        """Open "pdb" or "cif" text in the place of `like`, under `name` or an unused variant."""

    @abstractmethod
    def select(self, selection: Selection) -> None: ...

    @abstractmethod
    def zoom(self, selection: Selection, clip: bool = False) -> None:
        """Bring atoms to the middle of the view. `clip` cuts away what would hide them."""

    @abstractmethod
    def show_legend(self, palette: Palette | None) -> None:
        """Draw the colour scale in the 3D view, or remove it."""

    @abstractmethod
    def show_panel(self) -> bool:
        """Raise the panel. False if there is no window, or no matplotlib to draw it with."""

    @abstractmethod
    def log_command(self, verb: str, selections: Sequence[Selection], **options: object) -> None:
        """Print the command that does the same as a click, without running it."""

    @abstractmethod
    def inform(self, text: str) -> None: ...

    @abstractmethod
    def warn(self, text: str) -> None: ...
