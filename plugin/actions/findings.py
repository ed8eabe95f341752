"""Validation, and going through its findings in 3D."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from deepacc_core.errors import DeepaccError
from deepacc_core.molecule.density import Density
from deepacc_core.validation import Finding, Validation

from ..palettes import TOO_CLOSE, TOO_FAR
from ..state.record import MapChoice
from ..state.workspace import Workspace
from ..tasks import Steps, WorkerJob
from ..viewer import Selection, Structure
from .density import chosen_map, density_message
from .scoring import scored
from .selections import one_protein

CONTOUR = 0.4  # of a typical backbone atom's density
_ROD = 0.09  # Å
_LISTED = 5


def validate(
    workspace: Workspace,
    selections: Sequence[Selection],
    map: str | None = None,
    resolution: float | None = None,
    columns: str | None = None,
    folder: str | None = None,
) -> Steps[Validation]:
    """List what is wrong, where and why; with a density map, also where the model does not fit."""
    structure = one_protein(workspace, selections).structure
    choice = chosen_map(workspace.viewer, workspace.record(structure), map, resolution, columns)
    workspace.tab = "findings"
    workspace.viewer.show_panel()
    validation = yield from _validate(workspace, structure, choice, folder)
    workspace.make_current(structure)
    leave_finding(workspace, structure)
    inform, findings = workspace.viewer.inform, validation.findings
    for place, finding in enumerate(findings[:_LISTED], 1):
        inform(f"{place}. {finding.place} ({finding.level}): {finding.reasons[0].text}")
    for note in validation.notes:
        inform(note)
    inform(f"{structure.name}: {count_findings(validation)}")
    if folder:
        workspace.tell(f"Saved the report in {folder}")
    return validation


def next_finding(
    workspace: Workspace, selections: Sequence[Selection], number: int | None = None
) -> Steps[Finding | None]:
    """Go to the next finding, or to the one with this number. Number 0 clears what was drawn."""
    return (yield from _step(workspace, selections, 1, number))


def previous_finding(
    workspace: Workspace, selections: Sequence[Selection]
) -> Steps[Finding | None]:
    """Go to the finding before."""
    return (yield from _step(workspace, selections, -1, None))


def validated(workspace: Workspace, structure: Structure) -> Steps[Validation]:
    """The structure's findings as it is now, with the map that it had last time."""
    analysis = yield from scored(workspace, structure)
    if analysis.validation:
        return analysis.validation
    if structure is workspace.current:
        workspace.finding = None  # its number belonged to another list
    return (yield from _validate(workspace, structure, workspace.record(structure).density))


def count_findings(validation: Validation) -> str:
    serious = sum(finding.serious for finding in validation.findings)
    minor = len(validation.findings) - serious
    return f"{serious} serious and {minor} minor findings" if serious + minor else "no findings"


def leave_finding(workspace: Workspace, structure: Structure) -> None:
    """Take away all that a visit to a finding drew."""
    workspace.finding = None
    structure.show_sticks(np.zeros(0, np.int64))
    structure.draw_density(None, CONTOUR)
    for group in ("clashes", "stretches"):
        structure.draw_lines(group, np.zeros((0, 2, 3)), TOO_CLOSE, _ROD)


def show_in_density(
    workspace: Workspace, structure: Structure, residues: np.ndarray
) -> Steps[None]:
    """Show residues as sticks, inside their mesh if the structure has a map."""
    record, reading = workspace.record(structure), workspace.read(structure)
    rows = reading.rows_of(residues)
    structure.show_sticks(rows)
    structure.draw_density(None, CONTOUR)
    if density := density_message(workspace.viewer, record, reading, record.density):
        points = np.asarray(reading.atoms.xyz)[rows]
        arguments = {"structure": reading.message(), "density": density, "points": points}
        box = Density(**(yield WorkerJob("local_density", arguments)))
        if structure.exists:
            structure.draw_density(box, CONTOUR)


def _validate(
    workspace: Workspace, structure: Structure, choice: MapChoice | None, folder: str | None = None
) -> Steps[Validation]:
    analysis, record = (yield from scored(workspace, structure)), workspace.record(structure)
    reading = analysis.reading
    density = density_message(workspace.viewer, record, reading, choice)
    arguments = {"scored": analysis.message(), "density": density, "folder": folder}
    validation = Validation.from_message((yield WorkerJob("validate", arguments)))
    record.density, record.validated = choice, True
    if analysis.reading.fingerprint == reading.fingerprint:
        analysis.validation = validation
    return validation


def _step(
    workspace: Workspace, selections: Sequence[Selection], step: int, number: int | None
) -> Steps[Finding | None]:
    structure = one_protein(workspace, selections).structure
    if number == 0:
        leave_finding(workspace, structure)
        return None
    findings = (yield from validated(workspace, structure)).findings
    workspace.make_current(structure)
    workspace.tab = "findings"
    if not findings:
        workspace.tell(f"{structure.name} has no findings.")
        return None
    if number is None:
        here = min(-step, 0) if workspace.finding is None else workspace.finding
        number = (here + step) % len(findings) + 1
    elif number > len(findings):
        raise DeepaccError(f"there is no finding {number}; the last is {len(findings)}")
    finding, workspace.finding = findings[number - 1], number - 1
    workspace.viewer.inform(f"{number} of {len(findings)}. {finding.place}: {finding.text}")
    yield from _visit(workspace, structure, finding)
    return finding


def _visit(workspace: Workspace, structure: Structure, finding: Finding) -> Steps[None]:
    reading, pairs = workspace.read(structure), finding.pairs
    every = np.arange(len(reading.residues))
    own = np.isin(every, finding.residues)
    for group, sign, rgb in (("clashes", -1, TOO_CLOSE), ("stretches", 1, TOO_FAR)):
        ends = [pair.xyz for pair in pairs if pair.error * sign > 0]
        structure.draw_lines(group, np.reshape(ends, (-1, 2, 3)), rgb, _ROD)
    workspace.viewer.select(Selection(structure, reading.rows_of(own)))
    # The residues on either side hold the peptides that join this place to the chain.
    shown = np.isin(every, np.add.outer(finding.residues, [-1, 0, 1]))
    workspace.viewer.zoom(Selection(structure, reading.rows_of(shown)), clip=True)
    shown |= np.isin(every, [index for pair in pairs for index in pair.residues])
    workspace.changed()
    yield from show_in_density(workspace, structure, shown)
