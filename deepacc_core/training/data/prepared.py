"""Structures read once, and kept on disk as arrays that load in a moment."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ...errors import DeepaccError
from ...features.columns import Arrays
from ...features.confidence import maker_confidence
from ...features.inputs import FOREIGN_REACH, ForeignAtoms, NetworkInput, network_input
from ...structure import read_protein, symmetry_mates
from ...support.files import atomic_path
from .sampling import Example
from .targets import native_coordinates, parent_path, residue_keys, rows_by_number
from .teacher import Teacher

CACHE_VERSION = 2  # raise it when what is stored changes its meaning
MOVED = 0.3  # Å


@dataclass(frozen=True, eq=False)
class Labelled:
    """A model, and what is known of each of its residues (L).

    `truth` (L, 14, 3) is NaN where unknown. `changed` marks what was rebuilt of an experimental
    structure, whose `b_factors` and `resolution` are then given. `taught` is a teacher's score.
    `parent` is the coordinates of the model that a decoy was made from. Where a residue is
    `repeated`, its truth is another determination of it.
    """

    structure: NetworkInput
    truth: NDArray[np.float32]
    changed: NDArray[np.bool_]
    b_factors: NDArray[np.float32]
    resolution: float | None = None
    taught: NDArray[np.float32] | None = None
    parent: NDArray[np.float32] | None = None
    repeated: NDArray[np.bool_] | None = None

    def take(self, rows: NDArray[np.bool_], as_surroundings: bool = False) -> Labelled:
        structure = self.structure.cut_out(rows) if as_surroundings else self.structure.take(rows)
        columns = self.truth[rows], self.changed[rows], self.b_factors[rows]
        taught, parent = (None if a is None else a[rows] for a in (self.taught, self.parent))
        repeated = None if self.repeated is None else self.repeated[rows]
        return Labelled(structure, *columns, self.resolution, taught, parent, repeated)


class PreparedData:
    """Reads a file the first time that it is drawn. Several processes may share the folder."""

    def __init__(self, folder: Path, teacher: Teacher | None = None) -> None:
        self.folder, self.teacher = folder, teacher

    def stored(self, kind: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
        name = hashlib.sha256(repr((CACHE_VERSION, key)).encode()).hexdigest()[:32]
        path = self.folder / kind / f"{name}.safetensors"
        if path.exists():
            return safetensors.numpy.load_file(path)
        arrays = {name: np.ascontiguousarray(array) for name, array in compute().items()}
        with atomic_path(path) as temporary:
            safetensors.numpy.save_file(arrays, temporary)
        return arrays

    def labelled(self, example: Example) -> Labelled:
        labelled, teacher = self._with_truth(example), self.teacher
        if (parent := parent_path(example.model)).is_file():
            arrays = self._file(parent)
            if not np.array_equal(arrays["types"], labelled.structure.types):
                raise DeepaccError(f"{parent} has other residues than {example.model}")
            labelled = replace(labelled, parent=arrays["xyz"])
        if teacher is None or example.model not in teacher.models:
            return labelled
        key = teacher.digest, _content(example.model)
        said = self.stored("taught", key, lambda: {"lddt": teacher.profile(labelled.structure)})
        return replace(labelled, taught=said["lddt"])

    def _with_truth(self, example: Example) -> Labelled:
        """An altered chain comes in its place in the native."""
        target, model = example.target, self._file(example.model)
        structure, size = _structure(model), len(model["types"])
        unknown, unchanged = np.full(size, np.nan, np.float32), np.zeros(size, bool)
        if target.native is None:
            # The folder says that the column is a confidence, however odd it looks.
            column = model["b_factors"]
            confidence = (column / (100 if column.max() > 1 else 1)).astype(np.float32)
            structure = replace(structure, confidence=confidence)
            if np.isnan(column).any():
                raise DeepaccError(f"{example.model} has neither a native nor its own confidence")
            return Labelled(structure, np.full_like(structure.xyz, np.nan), unchanged, unknown)
        native = model if example.model == target.native else self._file(target.native)
        rows = rows_by_number(model["keys"], model["types"], native["keys"], native["types"])
        if native is model or (target.altered and rows is not None):
            xyz = native["xyz"].copy()
            if rows is not None and native is not model:
                xyz[rows[rows >= 0]] = structure.xyz[rows >= 0]
            changed = (np.abs(xyz - native["xyz"])[:, :5] > MOVED).any((1, 2))
            whole = replace(_structure(native), xyz=xyz, confidence=np.full(len(xyz), np.nan, "f"))
            return Labelled(whole, native["xyz"], changed, native["b_factors"], target.resolution)
        if rows is None:
            return Labelled(
                structure, self._aligned(example.model, target.native), unchanged, unknown
            )
        truth = np.where((rows >= 0)[:, None, None], native["xyz"][rows], np.float32("nan"))
        return Labelled(structure, truth, unchanged, unknown)

    def _aligned(self, model: Path, native: Path) -> NDArray[np.float32]:
        def compute() -> Arrays:
            return {"truth": native_coordinates(read_protein(model), read_protein(native))}

        return self.stored("aligned", (_content(model), _content(native)), compute)["truth"]

    def _file(self, path: Path) -> Arrays:
        return self.stored("structures", _content(path), lambda: _read(path))


def _content(path: Path) -> bytes:
    """Every folder of decoys has its own copy of a native, which need be read only once."""
    return hashlib.sha256(path.read_bytes()).digest()


def _read(path: Path) -> Arrays:
    protein, confidence = read_protein(path), None
    with suppress(DeepaccError):
        confidence = maker_confidence(protein)
    structure = network_input(protein, symmetry_mates(protein, FOREIGN_REACH), confidence)
    b_factors = [
        np.zeros(len(chain), np.float32) if chain.b_factors is None else chain.b_factors
        for chain in protein.chains
    ]
    return {
        "types": structure.types,
        "xyz": structure.xyz,
        "chains": structure.chains,
        "confidence": structure.confidence,
        "keys": residue_keys(protein),
        "b_factors": np.concatenate(
            [b if b.min() > 0 and np.ptp(b) else b * np.nan for b in b_factors]
        ),
        **{f"foreign_{name}": column for name, column in structure.foreign._asdict().items()},
    }


def _structure(arrays: Arrays) -> NetworkInput:
    foreign = ForeignAtoms(*(arrays[f"foreign_{name}"] for name in ForeignAtoms._fields))
    return NetworkInput(
        arrays["types"], arrays["xyz"], arrays["chains"], arrays["confidence"], foreign
    )
