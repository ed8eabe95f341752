"""Scores to and from files."""

from __future__ import annotations

from collections.abc import Sequence

from deepacc_core.errors import DeepaccError
from deepacc_core.prediction import Prediction

from ..state.workspace import Workspace
from ..tasks import Steps, WorkerJob
from ..viewer import Selection
from .colouring import color
from .scoring import scored
from .selections import one_protein


def export(
    workspace: Workspace,
    selections: Sequence[Selection],
    file: str | None = None,
    format: str | None = None,
) -> Steps[None]:
    """Write a structure's scores to a file. Its suffix chooses the format, unless one is named."""
    if not file:
        raise DeepaccError("name a file to write")
    analysis = yield from scored(workspace, one_protein(workspace, selections).structure)
    inputs = [workspace.record(each).source_file for each in workspace.viewer.structures()]
    inputs += [analysis.scorer.file, analysis.scorer.distogram]
    arguments = {"scored": analysis.message(), "file": file, "format": format, "inputs": inputs}
    yield WorkerJob("export", arguments)
    workspace.tell(f"Saved {file}")


def open_prediction(
    workspace: Workspace, selections: Sequence[Selection], file: str | None = None
) -> Steps[Prediction]:
    """Colour a structure by the prediction in an npz file from deepacc or DeepAccNet."""
    if not file:
        raise DeepaccError("name an npz file to open")
    structure = one_protein(workspace, selections).structure
    analysis = yield from scored(workspace, structure, file=file)
    yield from color(workspace, [Selection(structure)])
    workspace.viewer.show_panel()
    return analysis.prediction
