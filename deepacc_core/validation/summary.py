"""The few numbers that describe a validated structure as a whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..molecule.density import Density
from ..prediction import Prediction
from .clashes import blamed_overlaps
from .correlation import DensityFit
from .subject import Subject
from .torsions import FAVOURED, ramachandran_percentiles
from .types import Finding


def summarise(
    subject: Subject,
    prediction: Prediction,
    findings: Sequence[Finding],
    density: Density | None,
    fit: DensityFit,
) -> tuple[tuple[str, str], ...]:
    """Rows of a label and a value."""
    kinds = Counter(reason.kind for finding in findings for reason in finding.reasons)
    serious, chains = sum(each.serious for each in findings), len(subject.protein.chains)
    percentiles = ramachandran_percentiles(subject)
    judged, with_chi = np.isfinite(percentiles).sum(), np.isfinite(subject.chi[:, 0]).sum()
    rows = {
        "Residues": f"{len(subject)} in {chains} chain{'s' * (chains > 1)}",
        "Serious findings": f"{serious} ({100 * serious / len(subject):.1f} per 100 residues)",
        "Minor findings": str(len(findings) - serious),
        "Predicted lDDT": f"{prediction.global_lddt:.2f}",
        "Possible register shifts": str(kinds["register"]),
        "Ramachandran favoured": _share(int((percentiles >= FAVOURED).sum()), judged),
        "Ramachandran outliers": _share(kinds["ramachandran"], judged),
        "Rotamer outliers": _share(kinds["rotamer"], with_chi),
        "Clashing pairs of heavy atoms": str(len(blamed_overlaps(subject).first)),
        "Peptides: flipped, cis, twisted": f"{kinds['flip']}, {kinds['cis']}, {kinds['twisted']}",
        "Residues with a bad bond, angle": f"{kinds['bond']}, {kinds['angle']}",
        "Chirality faults": str(kinds["chirality"]),
        "Gaps and breaks": str(kinds["gap"]),
        "Symmetry mates": "checked" if len(subject.mates.xyz) else "none",
        "Map": "none" if density is None else density.name,
    }
    for part, values in (("Backbone", fit.backbone), ("Side-chain", fit.side_chain)):
        if np.isfinite(values).any():
            rows[f"{part} correlation, median"] = f"{np.nanmedian(values):.2f}"
    return tuple(rows.items())


def _share(count: int, total: int) -> str:
    return f"{count} of {total}" + (f" ({count / total:.1%})" if total else "")
