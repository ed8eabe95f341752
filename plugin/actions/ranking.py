"""Ranking the open models, and showing them one at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from deepacc_core.amino_acids import CA
from deepacc_core.errors import DeepaccError
from deepacc_core.network.registry import DEFAULT_MODEL

from ..state.reading import moved
from ..state.results import PoolRow, PoolTable
from ..state.workspace import Workspace
from ..tasks import Steps, WorkerJob
from ..viewer import Selection, Structure
from .colouring import color
from .selections import one_protein

_ELSEWHERE = 8.0  # Å between two models' centres, past which the camera must follow
_IN_PLACE = 0.01  # Å


def rank(
    workspace: Workspace,
    selections: Sequence[Selection],
    file: str | None = None,
    single: bool = False,
    model: str = DEFAULT_MODEL,
) -> Steps[list[tuple[str, float, float]]]:
    """Rank models of one protein or complex."""
    structures, viewer = [selection.structure for selection in selections], workspace.viewer
    counts = Counter(structure.name for structure in structures)
    by_name = {
        each.name if counts[each.name] == 1 else f"{each.name} ({number})": each
        for number, each in enumerate(structures, 1)
    }
    records = {name: workspace.record(each) for name, each in by_name.items()}
    arguments = {
        "models": [{"name": name, "atoms": r.atoms().to_arrays()} for name, r in records.items()],
        "inputs": [record.source_file for record in records.values()],
    }
    workspace.tab = "ranking"
    viewer.show_panel()
    found = yield WorkerJob("rank", arguments | {"single": single, "model": model, "file": file})
    rows = [PoolRow(by_name[name], scores) for name, scores in found["rows"]]
    workspace.ranking = PoolTable(found["titles"], rows, found["summary"])
    workspace.prune()
    for place, (name, scores) in enumerate(found["rows"], 1):
        titled = zip(found["titles"], scores, strict=True)
        said = ", ".join(f"{title} {score:.3f}" for title, score in titled if score is not None)
        viewer.inform(f"{place}. {name}: predicted {said}")
    for reason in found["left_out"]:
        viewer.warn(f"left out: {reason}")
    for note in found["notes"]:
        viewer.inform(note)
    workspace.tell(found["summary"])
    return [tuple(row) for row in found["scores"]]


def show(workspace: Workspace, selections: Sequence[Selection]) -> Steps[None]:
    """Show one model, coloured and laid on the top-ranked one, and hide the other ranked ones."""
    structure, before = one_protein(workspace, selections).structure, workspace.current
    ranked = [row.structure for row in workspace.ranking.rows] if workspace.ranking else []
    was_at = before and _centre(before)
    if structure in ranked[1:]:
        yield from _superpose(workspace, structure, ranked[0])
    for each in ranked:
        each.set_shown(False)
    structure.set_shown(True)
    if was_at is None or np.linalg.norm(_centre(structure) - was_at) > _ELSEWHERE:
        workspace.viewer.zoom(Selection(structure))
    yield from color(workspace, [Selection(structure)])


def _superpose(workspace: Workspace, mobile: Structure, target: Structure) -> Steps[None]:
    both = {"mobile": workspace.read(mobile), "target": workspace.read(target)}
    try:
        found = yield WorkerJob("superpose", {role: each.message() for role, each in both.items()})
    except DeepaccError as error:
        workspace.viewer.warn(f"{mobile.name} was not superposed: {error}")
        return
    # An earlier click may have moved it while this one waited.
    if workspace.read(mobile) is both["mobile"]:
        motion = target.placement @ found["motion"] @ np.linalg.inv(mobile.placement)
        drawn = moved(both["mobile"].xyz[:, CA], mobile.placement)
        if np.abs(moved(drawn, motion) - drawn).max() > _IN_PLACE:
            mobile.move(motion)


def _centre(structure: Structure) -> np.ndarray:
    return moved(np.nanmean(structure.atoms().xyz, 0), structure.placement)
