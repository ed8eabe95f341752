"""Predict one file of a batch: the unit of work that `deepacc predict` hands to workers."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import DeepaccError, describe_error
from ..molecule.fingerprint import fingerprint
from ..molecule.protein import Protein, describe_left_out
from ..network.registry import DEFAULT_MODEL
from ..prediction import Prediction, npz
from ..scoring import predict
from ..structure import model_protein, read_structure
from ..support.files import check_outputs
from ..support.progress import Progress, silent, stage
from .inputs import Input
from .resuming import digest, earlier_scores, is_our_plot


class ModelSummary(NamedTuple):
    """What is printed of one model. `chains` and `interfaces` pair a label with its lDDT."""

    name: str
    residues: int
    lddt: float
    chains: list[tuple[str, float]]
    interfaces: list[tuple[str, float]]
    interface_lddt: float | None
    true_lddt: float | None
    reused: bool


class FileResult(NamedTuple):
    """`failures` name the models that could not be scored, of a file with several."""

    models: list[ModelSummary]
    notes: list[str]
    failures: list[str]


@dataclass(frozen=True)
class PredictionJob:
    """What to do with each file. Paths are absolute, since a worker may be anywhere."""

    folder: Path | None
    model: str = DEFAULT_MODEL
    distogram: Path | None = None
    alone: bool = False
    with_confidence: bool = False
    reference: Protein | None = None
    maps: bool = True
    plot: bool = False
    all_models: bool = False
    force: bool = False
    settings: str = ""  # from `settings_digest`; a result is reused only if this is the same
    taken: frozenset[str] = frozenset()  # other files' names that look like `x_model2`, casefolded

    def __call__(self, item: Input, progress: Progress = silent) -> FileResult:
        structure = read_structure(item.path)
        count = len(structure) if self.all_models else 1
        result = FileResult([], [], [])
        if count < len(structure):
            result.notes.append(f"scored model 1 of {len(structure)}; --all-models scores each")
        for number in range(1, count + 1):
            name = f"{item.name}_model{number}" if count > 1 else item.name
            share = stage(progress, (number - 1) / count, number / count)
            try:
                if count > 1 and name.casefold() in self.taken:
                    raise DeepaccError(f"model {number} would take another input's name, {name}")
                protein = replace(model_protein(item.path, structure, number), name=name)
                result.models.append(self._score(item.path, protein, result.notes, share))
            except DeepaccError as error:
                if count == 1:
                    raise
                result.failures.append(describe_error(error))
        return result._replace(notes=list(dict.fromkeys(result.notes)))

    def _score(
        self, source: Path, protein: Protein, notes: list[str], progress: Progress
    ) -> ModelSummary:
        comparison = None
        if self.reference:
            from ..comparison import compare

            comparison = compare(protein, self.reference)
        if self.folder is None:
            prediction, reused = self._predict(protein, progress), False
        else:
            output = self.folder / f"{protein.name}.npz"
            prediction, reused = self._stored(source, protein, output, notes, progress)
            if self.plot:
                from ..plots import save_plot

                drawn = Prediction.load(output) if reused else prediction
                save_plot(drawn, output.with_suffix(".png"), comparison, protein.name)
        if protein.left_out:
            notes.append(f"not scored: {describe_left_out(protein.left_out)}")
        notes += prediction.notes
        true_lddt = comparison.global_lddt if comparison else None
        return _summary(protein.name, prediction, true_lddt, reused)

    def _predict(self, protein: Protein, progress: Progress) -> Prediction:
        return predict(
            protein,
            self.model,
            self.distogram,
            progress,
            alone=self.alone,
            with_confidence=self.with_confidence,
        )

    def _stored(
        self, source: Path, protein: Protein, output: Path, notes: list[str], progress: Progress
    ) -> tuple[Prediction, bool]:
        """The prediction that `output` now holds, and whether an earlier run wrote it."""
        plot = output.with_suffix(".png")
        check_outputs([(output, "npz"), (plot if self.plot else None, "image")], [self.distogram])
        stamps = {
            "source_digest": digest(os.fsencode(source)),
            "protein_digest": digest(f"{fingerprint(protein)}{protein.left_out}".encode()),
            "settings_digest": self.settings,
        }
        if not self.force and (earlier := earlier_scores(output, stamps, self.maps or self.plot)):
            return earlier, True
        scoring_share = 0.3 if self.maps else 1
        prediction = self._predict(protein, stage(progress, 0, scoring_share))
        arrays = npz.to_arrays(prediction, self.maps, stage(progress, scoring_share, 1))
        if is_our_plot(plot):
            plot.unlink()
        elif plot.exists() and output.exists() and not self.plot:
            notes.append(f"{plot.name} is older than this prediction; --plot draws it again")
        npz.write_npz(output, arrays | stamps)
        return replace(prediction, notes=tuple(arrays["notes"].tolist())), False


def _summary(
    name: str, prediction: Prediction, true_lddt: float | None, reused: bool
) -> ModelSummary:
    # Rounded as stored, so that a run that resumes prints the same.
    lddt = prediction.lddt.astype(np.float16).astype(float)
    ids = [chain.residues[0].chain or "_" for chain in prediction.chains]
    if len(set(ids)) < len(ids):
        ids = [f"{chain_id}#{number}" for number, chain_id in enumerate(ids, 1)]
    means = [float(lddt[part].mean()) for part in prediction.chain_slices]
    return ModelSummary(
        name=name,
        residues=len(lddt),
        lddt=float(lddt.mean()),
        chains=list(zip(ids, means, strict=True)),
        interfaces=[
            ("-".join(ids[index] for index in each.chains), each.lddt)
            for each in prediction.interfaces
        ],
        interface_lddt=prediction.interface_lddt,
        true_lddt=true_lddt,
        reused=reused,
    )
