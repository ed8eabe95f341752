"""A structure as it was read from the viewer at one moment."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deepacc_core.amino_acids import CA, CB
from deepacc_core.comparison.superposition import superpose
from deepacc_core.molecule.assembly import assemble
from deepacc_core.molecule.atom_table import AtomTable
from deepacc_core.molecule.fingerprint import fingerprint, fingerprint_mismatch
from deepacc_core.refinement.sequences import table_sequences
from deepacc_core.worker.messages import Message

from ..viewer import Motion, Rows

_SAME_PLACE = 0.005  # Å; above the rounding of a superposition, below any real edit


class AtomReading:
    """The atoms, the protein that they make, and the way between atoms and residues."""

    def __init__(self, name: str, atoms: AtomTable) -> None:
        self.atoms = atoms
        self.protein, self.residue_of_atom, self._slot_of_atom = assemble(name, atoms)
        self.residues, self.xyz = self.protein.residues, self.protein.xyz

    @classmethod
    def from_message(cls, message: Message) -> AtomReading:
        return cls(message["name"], AtomTable.from_arrays(message["atoms"]))

    def message(self) -> Message:
        return {"name": self.protein.name, "atoms": self.atoms.to_arrays()}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.protein)

    @cached_property
    def sequences(self) -> dict[str, str]:
        """Each chain id's whole sequence, absent residues included, where it is known."""
        return table_sequences(self.atoms)

    def residues_of(self, rows: Rows | None) -> NDArray[np.bool_]:
        """Which residues have one of these atoms; all of them for None."""
        if rows is None:
            return np.ones(len(self.residues), bool)
        return np.isin(np.arange(len(self.residues)), self.residue_of_atom[rows])

    def rows_of(self, residues: NDArray[np.bool_]) -> Rows:
        return np.flatnonzero((self.residue_of_atom >= 0) & residues[self.residue_of_atom])

    def per_atom(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Each atom's residue's value; NaN outside the protein."""
        return np.where(self.residue_of_atom >= 0, values[self.residue_of_atom], np.nan)

    @cached_property
    def beta_rows(self) -> Rows:
        """Each residue's Cβ atom, or its Cα where it has none."""
        rows = np.zeros(len(self.residues), np.int64)
        for slot in (CA, CB):
            found = np.flatnonzero(self._slot_of_atom == slot)
            rows[self.residue_of_atom[found]] = found
        return rows

    def has_atoms(self, atoms: AtomTable) -> bool:
        """Whether `atoms` is this very table, so that the reading still holds."""
        own, other = (
            vars(table) | {"xyz": table.xyz.tobytes(), "crystal": (table.crystal or ())[:2]}
            for table in (self.atoms, atoms)
        )
        return own == other and np.allclose(crystal_motion(self.atoms), crystal_motion(atoms))

    def motion_to(self, other: AtomReading) -> Motion | None:
        """The rigid motion that makes this protein the other; None if there is none."""
        present = ~np.isnan(self.xyz[..., 0])
        if not np.array_equal(present, ~np.isnan(other.xyz[..., 0])):
            return None
        own, others = self.xyz[present].astype(float), other.xyz[present].astype(float)
        motion = np.eye(4)
        if not np.array_equal(own, others):
            motion[:3, :3], motion[:3, 3] = superpose(own, others)
        return motion if np.abs(moved(own, motion) - others).max() < _SAME_PLACE else None

    def scores_like(self, other: AtomReading, with_confidence: bool = False) -> bool:
        """Whether the network sees the same in both: it is blind to numbering and rigid motion."""
        if self.fingerprint == other.fingerprint:
            return True
        # A fingerprint forgives what a saved file loses: small shifts, the cell and B-factors.
        if fingerprint_mismatch(self.fingerprint, other.fingerprint):
            return False
        own, others = (each.protein.environment.crystal for each in (self, other))
        if (own and own.space_group) != (others and others.space_group):
            return False
        chains = zip(self.protein.chains, other.protein.chains, strict=True)
        if with_confidence and any(np.any(a.b_factors != b.b_factors) for a, b in chains):
            return False
        return self.motion_to(other) is not None


def moved(xyz: NDArray[np.floating], motion: Motion) -> NDArray[np.float64]:
    """Points (..., 3) after a motion."""
    return xyz @ motion[:3, :3].T + motion[:3, 3]


def crystal_motion(atoms: AtomTable) -> Motion:
    """How the atoms have moved since they lay in their cell."""
    motion = atoms.crystal and atoms.crystal.motion
    return np.eye(4) if motion is None else motion


def with_motion(atoms: AtomTable, motion: Motion) -> AtomTable:
    if atoms.crystal is None:
        return atoms
    unmoved = np.allclose(motion, np.eye(4), atol=1e-5)
    return replace(atoms, crystal=atoms.crystal._replace(motion=None if unmoved else motion))
