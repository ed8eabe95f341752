"""Colours, and their scale."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from deepacc_core.prediction import Prediction

from ..palettes import PALETTES
from ..state.workspace import Workspace
from ..tasks import Steps
from ..viewer import Selection
from .scoring import scored
from .selections import each_protein, one_protein


def color(
    workspace: Workspace,
    selections: Sequence[Selection],
    palette: str | None = None,
    **choices: Any,
) -> Steps[dict[str, Prediction]]:
    """Colour residues by predicted accuracy (Cβ lDDT)."""
    proteins, predictions = each_protein(workspace, selections), {}
    if palette:
        _set_palette(workspace, palette)
    for chosen in proteins:
        analysis = yield from scored(workspace, chosen.structure, **choices)
        chosen.check_fits(analysis)
        scores = analysis.reading.per_atom(np.where(chosen.residues, analysis.lddt, np.nan))
        workspace.record(chosen.structure).paint.apply(scores, PALETTES[workspace.palette])
        workspace.viewer.show_legend(PALETTES[workspace.palette])
        workspace.make_current(chosen.structure)
        predictions[chosen.structure.name] = analysis.prediction
    return predictions


def score(workspace: Workspace, selections: Sequence[Selection], **choices: Any) -> Steps[None]:
    """Bring a structure's scores up to date and into the panel, colouring nothing new."""
    structure = one_protein(workspace, selections).structure
    yield from scored(workspace, structure, **choices)
    workspace.make_current(structure)


def restore(workspace: Workspace, selections: Sequence[Selection]) -> None:
    """Put back the colours from before deepacc's."""
    for structure, rows in selections:
        if (paint := workspace.record(structure).paint).earlier:
            atoms = np.full(len(structure.atoms()), rows is None)
            atoms[rows] = True
            paint.remove(atoms)
    workspace.update_legend()


def palette(workspace: Workspace, name: str = "safe") -> None:
    """Choose the colour scale, and recolour what is coloured."""
    _set_palette(workspace, name)
    workspace.update_legend()


def live(workspace: Workspace, on: bool = True) -> None:
    """Choose whether colours follow each edit by themselves, or fade until they are updated."""
    workspace.live = on


def _set_palette(workspace: Workspace, name: str) -> None:
    workspace.palette = name
    for structure in workspace.analyses:
        workspace.check(structure)
        workspace.show_scores(structure)
