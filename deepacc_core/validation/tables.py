"""The findings and the per-residue measures as tables."""

from __future__ import annotations

import numpy as np

from ..support.files import csv_text, spreadsheet_text
from .types import Validation


def findings_table(validation: Validation) -> str:
    """CSV with a row for each finding, worst first."""
    rows = ["rank level severity chain first last selection kinds shift reasons".split()]
    for rank, finding in enumerate(validation.findings, 1):
        first, last = (validation.residues[finding.residues[end]] for end in (0, -1))
        shift = next((reason.shift for reason in finding.reasons if reason.shift), "")
        rows.append(
            [
                str(rank),
                finding.level,
                f"{finding.severity:.2f}",
                spreadsheet_text(first.chain),
                *(f"{residue.number}{residue.insertion}" for residue in (first, last)),
                spreadsheet_text(finding.selection),
                " ".join(dict.fromkeys(reason.kind for reason in finding.reasons)),
                str(shift),
                spreadsheet_text(finding.text),
            ]
        )
    return csv_text(rows)


def residues_table(validation: Validation) -> str:
    """CSV with a row for each residue. A cell is empty where there is no value."""
    columns = {
        "lddt": (validation.lddt, 3),
        "geometry": (validation.geometry, 2),
        "backbone_cc": (validation.backbone_fit, 3),
        "side_chain_cc": (validation.side_chain_fit, 3),
        "b_factor": (validation.b_factors, 2),
        "phi": (validation.torsions[:, 0], 1),
        "psi": (validation.torsions[:, 1], 1),
        "omega": (validation.torsions[:, 2], 1),
    }
    numbers = [
        np.where(np.isnan(values), "", np.char.mod(f"%.{digits}f", values)).tolist()
        for values, digits in columns.values()
    ]
    places = {
        index: (str(rank), finding.level)
        for rank, finding in enumerate(validation.findings, 1)
        for index in finding.residues
    }
    rows = [["chain", "number", "insertion", "residue", *columns, "finding", "level"]]
    for index, (residue, *values) in enumerate(zip(validation.residues, *numbers, strict=True)):
        chain, insertion, name = map(spreadsheet_text, (residue.chain, *residue[2:]))
        place = places.get(index, ("", ""))
        rows.append([chain, str(residue.number), insertion, name, *values, *place])
    return csv_text(rows)
