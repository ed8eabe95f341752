"""All that is known about one structure, kept in step with its edits."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.atom_table import AtomTable

from ..palettes import Palette
from ..viewer import Motion, Structure
from .analysis import Analysis
from .paint import Paint
from .reading import AtomReading, crystal_motion, with_motion


class MapChoice(NamedTuple):
    """A density map: one that `is_open` in the viewer under `name`, or else a file's path."""

    name: str
    is_open: bool
    resolution: float | None = None
    columns: str | None = None


class Record:
    """`header` (fields of the atom table) and `file` fill in what the viewer does not know.

    `drift` is the rigid motion that the coordinates have made without the viewer's recording it.
    `validated` says that findings are wanted, and so are renewed after each edit.
    """

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.paint = Paint(structure)
        self.reading: AtomReading | None = None  # the latest that succeeded
        self.analysis: Analysis | None = None
        self.drift: Motion = np.eye(4)
        self.header: dict[str, Any] = {}
        self.file: str | None = None
        self.density: MapChoice | None = None
        self.validated = False
        self._stamp: object = None

    def read(self, quickly: bool = False) -> AtomReading:
        """The structure as it is now. The analysis is marked as stale, or as good again.

        `quickly` looks only at atoms that have moved, and so may miss a new name.
        """
        if not self.structure.exists:
            raise DeepaccError("the structure has been deleted")
        analysis, stamp = self.analysis, self.structure.stamp()
        try:
            known = self.reading if quickly and stamp == self._stamp else None
            reading = self.reading = known or self._read(quickly)
            self._stamp = stamp
        except DeepaccError:
            if analysis:
                analysis.stale = True
            raise
        if analysis:
            confident = analysis.scorer.with_confidence
            analysis.stale = not analysis.reading.scores_like(reading, confident)
            if not analysis.stale:
                analysis.follow(reading)
        return reading

    def atoms(self, quickly: bool = False) -> AtomTable:
        """The structure's atoms as they are now, with all that is known of their source."""
        atoms = self.structure.nudged_atoms() if quickly else self.structure.atoms()
        atoms = replace(atoms, **self.header)
        return with_motion(atoms, crystal_motion(atoms) @ self.drift)

    def take_header(self, atoms: AtomTable) -> None:
        known = {"experimental": atoms.experimental, "seqres": atoms.seqres}
        self.header = {name: value for name, value in known.items() if value is not None}

    def inherit(self, original: Record, frame: Motion) -> None:
        """Take what a refined model's text does not hold from the structure that it was made of."""
        self.take_header(original.atoms())
        self.drift, self.file = frame, original.source_file
        self.density, self.validated = original.density, original.validated

    @property
    def source_file(self) -> str | None:
        return self.file or self.structure.file

    def show_scores(self, palette: Palette) -> None:
        """Bring the structure's paint and attribute into line with the analysis."""
        if self.analysis is None or self.analysis.stale:
            self.paint.fade()
            self.structure.publish(None)
        else:
            scores = self.analysis.reading.per_atom(self.analysis.lddt)
            self.paint.apply(scores, palette, refresh=True)
            self.structure.publish(scores)

    def _read(self, quickly: bool) -> AtomReading:
        atoms, name, earlier = self.atoms(quickly), self.structure.name, self.reading
        if earlier and earlier.protein.name == name and earlier.has_atoms(atoms):
            return earlier
        reading = AtomReading(name, atoms)
        # A crystal that has moved as one body takes its cell along, whatever moved it.
        if earlier and atoms.crystal and (step := earlier.motion_to(reading)) is not None:
            motion = step @ crystal_motion(earlier.atoms)
            if not np.allclose(motion, crystal_motion(atoms), atol=1e-3):
                self.drift = self.drift @ np.linalg.inv(crystal_motion(atoms)) @ motion
                reading = AtomReading(name, with_motion(atoms, motion))
        return reading
