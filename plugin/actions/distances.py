"""The error map, and its pairs of residues in 3D."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from deepacc_core.errors import DeepaccError
from deepacc_core.prediction import Prediction
from deepacc_core.support.files import check_outputs

from ..palettes import PAIR, PALETTES, TOO_CLOSE, TOO_FAR
from ..resources import missing_matplotlib
from ..state.analysis import Truth
from ..state.pairs import measure_pair, worst_pairs
from ..state.workspace import Workspace
from ..tasks import Steps, WorkerJob
from ..viewer import Selection, Structure
from .scoring import draw_maps, mapped, scored
from .selections import one_protein


def show_map(
    workspace: Workspace,
    selections: Sequence[Selection],
    show: str | None = None,
    file: str | None = None,
    **choices: Any,
) -> Steps[Prediction]:
    """Open the panel with the error map and the profile, or save them as an image."""
    structure = one_protein(workspace, selections).structure
    if cause := missing_matplotlib():
        raise DeepaccError(cause)
    check_outputs([(file, "image")])
    if not file:
        workspace.tab = "map"
        if not workspace.viewer.show_panel():
            workspace.viewer.warn("there is no window for the panel; name a file for the map")
    analysis = yield from scored(workspace, structure, **choices)
    window = workspace.figure_window if structure is workspace.current else None
    workspace.make_current(structure)
    workspace.map = show or workspace.map
    workspace.changed()
    yield from draw_maps(workspace, analysis)
    if file:
        from ..figure.saving import save_figure

        save_figure(analysis, workspace.map, PALETTES[workspace.palette], window, file)
        workspace.tell(f"Saved {file}")
    return analysis.prediction


def pair(workspace: Workspace, selections: Sequence[Selection]) -> Steps[None]:
    """Draw the distance between two residues, and report its expected error."""
    structure, residues = chosen = one_protein(workspace, selections)
    if residues.sum() != 2:
        raise DeepaccError(f"a pair is two residues, but the selection has {residues.sum()}")
    analysis = yield from mapped(workspace, structure)
    chosen.check_fits(analysis)
    ends = np.flatnonzero(residues).tolist()
    structure.draw_pairs("pair", analysis.reading.beta_rows[ends][None], PAIR, labelled=True)
    found = measure_pair(analysis, *ends)
    error = "" if found.error is None else f", expected error {round(found.error, 1) or 0:+.1f} Å"
    names = " to ".join(map(analysis.label, ends))
    workspace.viewer.inform(f"{names}: {found.distance:.1f} Å{error}. {found.verdict}")


def worst(workspace: Workspace, selections: Sequence[Selection], count: int = 20) -> Steps[None]:
    """Draw the worst distances: pink too far, green too close. A count of 0 removes all dashes."""
    structure, residues = chosen = one_protein(workspace, selections)
    far = close = np.empty((0, 2), np.int64)
    if count:
        analysis = yield from mapped(workspace, structure)
        chosen.check_fits(analysis)
        found = np.array(worst_pairs(analysis, residues, count)).reshape(-1, 3)
        rows, errors = analysis.reading.beta_rows[found[:, :2].astype(int)], found[:, 2]
        far, close = rows[errors > 0], rows[errors <= 0]
        workspace.tell(
            f"{len(far)} too far (pink), {len(close)} too close (green); "
            f"the largest expected error is {np.abs(errors).max():.1f} Å"
            if len(found)
            else "No distance here is likely to be more than 1 Å too long, or too short."
        )
    else:
        structure.draw_pairs("pair", far, PAIR, labelled=True)
    structure.draw_pairs("too_far", far, TOO_FAR, labelled=False)
    structure.draw_pairs("too_close", close, TOO_CLOSE, labelled=False)


def compare(
    workspace: Workspace, selections: Sequence[Selection], reference: Structure | None = None
) -> Steps[Truth | None]:
    """Show the true errors against a reference beside the predicted ones; without one, stop."""
    others = [selection for selection in selections if selection.structure is not reference]
    structure = one_protein(workspace, others or selections).structure
    analysis = yield from scored(workspace, structure)
    workspace.make_current(structure)
    analysis.truth = None
    if reference:
        workspace.tab = "map"
        workspace.viewer.show_panel()
        both = {"model": analysis.reading, "reference": workspace.read(reference)}
        found = yield WorkerJob("compare", {role: each.message() for role, each in both.items()})
        analysis.truth = Truth.from_message(found, analysis.starts)
        workspace.tell(f"Against {analysis.truth.reference}: {analysis.truth.summary}")
    return analysis.truth
