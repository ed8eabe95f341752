"""A structure as it was read from the viewer, and what the network said about it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deepacc_core.amino_acids import CA, CB
from deepacc_core.atoms import AtomTable, assemble
from deepacc_core.comparison.superposition import superpose
from deepacc_core.molecule.protein import beta_carbons
from deepacc_core.prediction import ChainPrediction, Prediction
from deepacc_core.prediction.estogram import LDDT_RADIUS
from deepacc_core.prediction.npz import from_arrays, to_arrays
from deepacc_core.prediction.regions import unreliable_regions
from deepacc_core.worker.messages import Message

from .viewer import Rows

# How each map is made, and its value for a residue with itself, which the network never learns.
_MAPS: dict[str, tuple[Callable[[ChainPrediction], NDArray[np.floating]], float]] = {
    "error": (ChainPrediction.expected_error, 0),
    "confidence": (ChainPrediction.confidence, 1),
    "contact": (lambda chain: chain.mask.copy(), 1),
}
MAPS = tuple(_MAPS)
_SAME_PLACE = 0.005  # Å; above the rounding of a superposition, below any real edit
_NEAREST_IN_SEQUENCE = 6  # closer pairs say little about the fold


class Reading:
    """A structure's atoms at one moment, with the way between atoms and residues."""

    def __init__(self, name: str, atoms: AtomTable) -> None:
        self.atoms = atoms
        self.protein, self.residue_of_atom, self._slot_of_atom = assemble(name, atoms)
        self.residues = self.protein.residues
        self.xyz = np.concatenate([chain.xyz for chain in self.protein.chains])

    def message(self) -> Message:
        return {"name": self.protein.name, "atoms": self.atoms.columns()}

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
        own, other = (vars(table) | {"xyz": table.xyz.tobytes()} for table in (self.atoms, atoms))
        return own == other

    def scores_like(self, other: Reading) -> bool:
        """Whether the network sees the same in both: it is blind to numbering and rigid motion."""
        sequences = [[chain.sequence for chain in each.protein.chains] for each in (self, other)]
        present = ~np.isnan(self.xyz[..., 0])
        if sequences[0] != sequences[1] or (present == np.isnan(other.xyz[..., 0])).any():
            return False
        own, others = self.xyz[present].astype(float), other.xyz[present].astype(float)
        rotation, translation = superpose(own, others)
        return bool(np.abs(own @ rotation.T + translation - others).max() < _SAME_PLACE)


class Source(NamedTuple):
    """Where a prediction comes from: a model, perhaps with a distogram, or else a file."""

    model: str = "standard"
    distogram: str | None = None
    file: str | None = None


class Truth(NamedTuple):
    """A comparison with a reference: true lDDT (L), and each chain's true signed errors."""

    reference: str
    lddt: NDArray[np.float32]
    errors: list[NDArray[np.float16]]
    summary: str


class Pair(NamedTuple):
    """Two residues' Cβ distance. Between chains, all that follows it is None."""

    distance: float
    error: float | None = None
    histogram: NDArray[np.float32] | None = None
    true_error: float | None = None


@dataclass(eq=False)
class Analysis:
    """A prediction with the reading that it describes. Residues are counted over all chains."""

    reading: Reading
    source: Source
    prediction: Prediction
    neighbours: dict[str, NDArray[np.bool_]]
    truth: Truth | None = None
    stale: bool = False
    _maps: dict[str, list[NDArray[np.floating]]] = field(default_factory=dict)

    @classmethod
    def from_message(cls, reading: Reading, source: Source, message: Message) -> Analysis:
        prediction = from_arrays(message["prediction"], reading.protein)
        return cls(reading, source, prediction, message["neighbours"])

    def message(self) -> Message:
        """As the worker's `score` job gives it."""
        arrays = to_arrays(self.prediction) | {"lddt": self.lddt}
        return {"prediction": arrays, "neighbours": self.neighbours}

    def follow(self, reading: Reading) -> None:
        """Take on a later reading that scores alike, and its residues' names."""
        if reading.residues != self.reading.residues:
            self.prediction = from_arrays(self.message()["prediction"], reading.protein)
        self.reading = reading

    @cached_property
    def lddt(self) -> NDArray[np.float32]:
        return self.prediction.lddt

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Where each chain starts, and where the last one ends."""
        return np.cumsum([0, *map(len, self.prediction.chains)])

    @cached_property
    def regions(self) -> list[range]:
        """The unreliable stretches."""
        return [
            range(start + region.start, start + region.stop)
            for start, chain in zip(self.starts.tolist(), self.prediction.chains, strict=False)
            for region in unreliable_regions(chain)
        ]

    def mask(self, *ranges: range) -> NDArray[np.bool_]:
        marked = np.zeros(len(self.lddt), bool)
        for each in ranges:
            marked[each.start : each.stop] = True
        return marked

    def label(self, index: int) -> str:
        residue = self.reading.residues[index]
        return f"{residue.name.capitalize()} {residue.label}"

    def maps(self, kind: str) -> list[NDArray[np.floating]]:
        """One of MAPS for each chain."""
        if kind not in self._maps:
            make, on_diagonal = _MAPS[kind]
            self._maps[kind] = [make(chain) for chain in self.prediction.chains]
            for block in self._maps[kind]:
                np.fill_diagonal(block, on_diagonal)
        return self._maps[kind]

    def pair(self, first: int, second: int) -> Pair:
        ends = beta_carbons(self.reading.xyz[[first, second]])
        distance = float(np.linalg.norm(ends[0] - ends[1]))
        chain, other_chain = np.searchsorted(self.starts, [first, second], "right") - 1
        if chain != other_chain:
            return Pair(distance)
        i, j = first - self.starts[chain], second - self.starts[chain]
        true_error = float(self.truth.errors[chain][i, j]) if self.truth else np.nan
        return Pair(
            distance,
            float(self.maps("error")[chain][i, j]),
            self.prediction.chains[chain].estogram[:, i, j].astype(np.float32),
            None if np.isnan(true_error) else true_error,
        )

    def worst_pairs(self, among: NDArray[np.bool_], count: int) -> list[tuple[int, int, float]]:
        """The pairs with the largest expected errors, each with a residue in `among`.

        Only pairs that lDDT counts, here or in the predicted true structure, are considered. A
        residue is in at most two, or one stray terminus would take them all.
        """
        candidates: list[tuple[int, int, float]] = []
        for part, errors in zip(self.prediction.chain_slices, self.maps("error"), strict=True):
            points = beta_carbons(self.reading.xyz[part])
            distances = np.sqrt(sum((axis[:, None] - axis) ** 2 for axis in points.T))
            counted = np.minimum(distances, distances - errors) < LDDT_RADIUS
            counted &= among[part, None] | among[part]
            i, j = np.nonzero(np.triu(counted, _NEAREST_IN_SEQUENCE))
            found = (i + part.start).tolist(), (j + part.start).tolist(), errors[i, j].tolist()
            candidates += zip(*found, strict=True)
        uses = np.zeros(len(among), int)
        worst: list[tuple[int, int, float]] = []
        for first, second, error in sorted(candidates, key=lambda pair: -abs(pair[2])):
            if len(worst) == count:
                break
            if max(uses[first], uses[second]) < 2:
                uses[[first, second]] += 1
                worst.append((first, second, error))
        return worst
