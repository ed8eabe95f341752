"""What the controller needs from a viewer: atoms in; colours, selections and models out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deepacc_core.atoms import AtomTable

from .palettes import Palette

Rows = NDArray[np.int64]
"""Positions in the table that `Structure.atoms` last gave."""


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
        """The atoms of the current state, in file order."""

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

    @abstractmethod
    def structures(self) -> list[Structure]: ...

    @abstractmethod
    def add_structure(self, text: str, format: str, name: str, like: Structure) -> Structure:
        """Open "pdb" or "cif" text in the place of `like`, under `name` or an unused variant."""

    @abstractmethod
    def select(self, selection: Selection) -> None: ...

    @abstractmethod
    def zoom(self, selection: Selection) -> None: ...

    @abstractmethod
    def show_legend(self, palette: Palette | None) -> None:
        """Draw the colour scale in the 3D view, or remove it."""

    @abstractmethod
    def show_panel(self) -> bool:
        """Raise the panel. False if the viewer has no window."""

    @abstractmethod
    def log_command(self, verb: str, selections: Sequence[Selection], **options: object) -> None:
        """Print the command that does the same as a click, without running it."""

    @abstractmethod
    def inform(self, text: str) -> None: ...

    @abstractmethod
    def warn(self, text: str) -> None: ...
