"""From a user's atoms to protein residues."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deepacc_core.errors import DeepaccError

from ..state.analysis import Analysis
from ..state.workspace import Workspace
from ..viewer import Selection, Structure


class ChosenResidues(NamedTuple):
    """A selection as residues, which unlike atom rows outlast the wait for the worker."""

    structure: Structure
    residues: NDArray[np.bool_]

    def check_fits(self, analysis: Analysis) -> None:
        if len(self.residues) != len(analysis.lddt):
            raise DeepaccError(f"{self.structure.name} changed while it was waiting; try again")


def each_protein(workspace: Workspace, selections: Sequence[Selection]) -> list[ChosenResidues]:
    """The protein residues among the selections. A ligand's own object is passed over."""
    found, problems = [], []
    for structure, rows in selections:
        try:
            residues = workspace.read(structure).residues_of(rows)
        except DeepaccError as error:
            problems.append(str(error))
            continue
        if residues.any():
            found.append(ChosenResidues(structure, residues))
        else:
            problems.append(f"{structure.name}: no protein residue is selected")
    if not found:
        raise DeepaccError("; ".join(problems))
    for problem in problems:
        workspace.viewer.inform(f"Passed over {problem}")
    return found


def one_protein(workspace: Workspace, selections: Sequence[Selection]) -> ChosenResidues:
    first, *others = found = each_protein(workspace, selections)
    if others:
        names = ", ".join(each.structure.name for each in found[:4])
        raise DeepaccError(f"select one structure, not {len(found)} ({names})")
    return first
