"""Predict one file of a batch: the unit of work that `deepacc predict` hands to workers."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..comparison import compare
from ..errors import DeepaccError
from ..molecule.protein import Protein, describe_left_out
from ..network.registry import LANGUAGE_MODEL, NAMED_MODELS, model_files
from ..prediction import Prediction
from ..prediction import npz as prediction_file
from ..scoring import predict
from ..structure import model_protein, read_structure
from ..support.progress import Progress, silent, stage
from ..support.version import __version__
from .inputs import Input


class Score(NamedTuple):
    name: str
    residues: int
    lddt: float
    true_lddt: float | None
    reused: bool


class FileResult(NamedTuple):
    scores: list[Score]
    notes: list[str]


@dataclass(frozen=True)
class PredictionJob:
    """What to do with each file. Paths are absolute, since a worker may be anywhere."""

    folder: Path | None
    model: str = "standard"
    distogram: Path | None = None
    reference: Protein | None = None
    maps: bool = True
    plot: bool = False
    all_models: bool = False
    force: bool = False
    settings: str = ""  # from `settings_digest`; a result is reused only if this is the same

    def __call__(self, item: Input, progress: Progress = silent) -> FileResult:
        structure = read_structure(item.path)
        count = len(structure) if self.all_models else 1
        result = FileResult([], [])
        if count < len(structure):
            result.notes.append(f"scored model 1 of {len(structure)}; --all-models scores each")
        for number in range(1, count + 1):
            name = f"{item.name}_model{number}" if count > 1 else item.name
            protein = replace(model_protein(item.path, structure, number), name=name)
            note = f"left out: {describe_left_out(protein.left_out)}"
            if protein.left_out and note not in result.notes:
                result.notes.append(note)
            share = stage(progress, (number - 1) / count, number / count)
            result.scores.append(self._score(item.path, protein, share))
        return result

    def _score(self, source: Path, protein: Protein, progress: Progress) -> Score:
        comparison = compare(protein, self.reference) if self.reference else None
        output = self.folder / f"{protein.name}.npz" if self.folder else None
        stamps = {
            "source_digest": _digest(os.fsencode(source)),
            "protein_digest": _protein_digest(protein),
            "settings_digest": self.settings,
        }
        prediction = None
        lddt = self._earlier_scores(output, stamps) if output else None
        reused = lddt is not None
        if lddt is None:
            prediction = predict(protein, self.model, self.distogram, progress)
            lddt = prediction.lddt.astype(np.float16)
            if output:
                prediction_file.save(prediction, output, self.maps, **stamps)
        if output and self.plot:
            from ..plots import save_plot

            prediction = prediction or Prediction.load(output)
            save_plot(prediction, output.with_suffix(".png"), comparison, protein.name)
        true_lddt = comparison.global_lddt if comparison else None
        return Score(protein.name, len(lddt), float(lddt.mean(dtype=float)), true_lddt, reused)

    def _earlier_scores(self, output: Path, stamps: dict[str, str]) -> NDArray[np.float16] | None:
        """The scores of an earlier run that did this very work. Raises for another's result."""
        if self.force or not output.is_file():
            return None
        try:
            with prediction_file.open_npz(output) as arrays:
                same = {name for name, stamp in stamps.items() if str(arrays.get(name)) == stamp}
                enough = prediction_file.has_maps(arrays) or not (self.maps or self.plot)
                if enough and same >= {"protein_digest", "settings_digest"}:
                    return arrays["lddt"]
        except DeepaccError:
            return None  # damaged, so there is nothing to lose
        if not same & {"source_digest", "protein_digest"}:
            raise DeepaccError(
                f"{output} holds the result for another file; choose another folder or use --force"
            )
        return None


def settings_digest(model: str, distogram: Path | None) -> str:
    """A digest of all that decides a prediction but the protein: release, weights and distogram."""
    files = model_files(model) + (model_files(LANGUAGE_MODEL) if distogram else [])
    parts = [__version__, model if model in NAMED_MODELS else ""]
    for path in [*files, distogram]:
        if path and path.is_file():
            with path.open("rb") as file:
                parts.append(hashlib.file_digest(file, "sha256").hexdigest())
    return _digest(repr(parts).encode())


def _protein_digest(protein: Protein) -> str:
    names = repr([[chain.residues for chain in protein.chains], protein.left_out]).encode()
    return _digest(b"".join([names, *(chain.xyz.tobytes() for chain in protein.chains)]))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
