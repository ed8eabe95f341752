"""Getting scores and maps from the worker, which every other action begins with."""

from __future__ import annotations

import uuid
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.protein import LeftOut, describe_left_out
from deepacc_core.network.registry import DEFAULT_MODEL, NAMED_MODELS
from deepacc_core.refinement.result import CAPPED

from ..palettes import PALETTES
from ..state.analysis import Analysis, Scorer
from ..state.reading import AtomReading
from ..state.workspace import Workspace
from ..tasks import Steps, WorkerJob
from ..viewer import Structure


def scored(
    workspace: Workspace,
    structure: Structure,
    confidence: NDArray[np.float32] | None = None,
    **choices: Any,
) -> Steps[Analysis]:
    """An analysis of the structure as it is now.

    `choices` are fields of `Scorer`; what they leave open stays as it was last time. `confidence`
    is refinement's, for a model that it has just made.
    """
    reading, earlier = workspace.read(structure), workspace.record(structure).analysis
    choices = {name: value for name, value in choices.items() if value is not None}
    scorer = _scorer(earlier, choices)
    # A file that is named again may have changed since.
    names_file = choices.keys() & {"distogram", "file"} or (
        choices.get("model", DEFAULT_MODEL) not in NAMED_MODELS
    )
    if earlier and not earlier.stale and scorer == earlier.scorer and not names_file:
        return earlier
    analysis = yield from _score(
        workspace, reading, scorer, earlier, not names_file, confidence=confidence
    )
    now = workspace.read(structure)
    if not reading.scores_like(now, scorer.with_confidence):
        raise DeepaccError(f"{structure.name} changed while it was being scored; try again")
    analysis.follow(now)
    workspace.record(structure).analysis = analysis
    workspace.show_scores(structure)
    _report(workspace, structure.name, analysis, earlier)
    return analysis


def follow_edit(workspace: Workspace, structure: Structure) -> Steps[None]:
    """Score an edited structure again, quietly. It may well go on moving meanwhile."""
    record = workspace.record(structure)
    reading, earlier = workspace.read(structure, fade=False, quickly=True), record.analysis
    if not (earlier and earlier.stale):
        return
    analysis = yield from _score(workspace, reading, earlier.scorer, earlier, edited=True)
    if record.analysis is not earlier or not earlier.stale or not structure.exists:
        return
    record.analysis, analysis.stale = analysis, True
    now = workspace.read(structure, fade=False, quickly=True)
    if analysis.stale and now.residues == reading.residues:
        record.paint.apply(now.per_atom(analysis.lddt), PALETTES[workspace.palette], refresh=True)


def mapped(workspace: Workspace, structure: Structure, **choices: Any) -> Steps[Analysis]:
    """As `scored`, with the maps."""
    analysis = yield from scored(workspace, structure, **choices)
    yield from draw_maps(workspace, analysis)
    return analysis


def draw_maps(workspace: Workspace, analysis: Analysis) -> Steps[None]:
    if analysis.has_maps:
        return
    shown = analysis.lddt
    analysis.take((yield WorkerJob("draw_maps", {"scored": analysis.message()})))
    # A session's scores may be an earlier release's, and must agree with their maps.
    if not np.array_equal(shown, analysis.lddt):
        for structure, each in workspace.analyses.items():
            if each is analysis and structure.exists:
                workspace.check(structure)
                workspace.show_scores(structure)


def _scorer(earlier: Analysis | None, choices: dict[str, Any]) -> Scorer:
    if "file" in choices:
        return Scorer(file=choices["file"])
    if earlier is None or (earlier.scorer.file and (earlier.stale or choices)):
        return Scorer(**choices)
    if choices.keys() & {"model", "distogram"}:
        choices = {"model": DEFAULT_MODEL, "distogram": None} | choices
    return earlier.scorer._replace(**choices)


def _score(
    workspace: Workspace,
    reading: AtomReading,
    scorer: Scorer,
    earlier: Analysis | None,
    edited: bool,
    confidence: NDArray[np.float32] | None = None,
) -> Steps[Analysis]:
    key = uuid.uuid4().hex
    arguments = {
        "key": key,
        "structure": reading.message(),
        "scorer": scorer._asdict(),
        "earlier": earlier.key if edited and earlier and earlier.scorer == scorer else None,
    }
    scores = yield WorkerJob("score", arguments)
    ceiling = earlier.ceiling_for(reading) if earlier and not scorer.file else None
    if confidence is not None and len(confidence) == len(scores["lddt"]):
        ceiling = np.where(confidence < scores["lddt"] - CAPPED, confidence, np.float32(1))
    return Analysis(reading, scorer, scores, workspace.fetch_maps, key, ceiling)


def _report(workspace: Workspace, name: str, analysis: Analysis, earlier: Analysis | None) -> None:
    prediction, inform = analysis.prediction, workspace.viewer.inform
    between = prediction.interface_lddt
    inform(
        f"{name}: predicted Cβ lDDT {prediction.global_lddt:.2f} over {len(analysis.lddt)} residues"
        + ("" if between is None else f", interface lDDT {between:.2f}")
        + f" ({prediction.model})"
    )
    said: tuple[LeftOut, ...] = earlier.prediction.left_out if earlier else ()
    if prediction.left_out and prediction.left_out != said:
        inform(f"{name}: not scored: {describe_left_out(prediction.left_out)}")
    for note in prediction.notes:
        if not (earlier and note in earlier.prediction.notes):
            workspace.viewer.warn(f"{name}: {note}")
