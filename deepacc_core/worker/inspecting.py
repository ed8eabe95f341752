"""Jobs that judge one structure: against a reference, its own geometry, or its density."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..molecule.density import Density
from ..molecule.protein import Protein
from ..prediction.blocks import BlockMap
from ..support.files import check_outputs
from ..support.progress import Progress
from .messages import Message
from .scores import prediction_of, protein_of

_MESH_REACH = 2.6  # Å from an atom; a wider mesh hides the residues behind their neighbours'
_FINEST_MESH, _MOST_MESH_POINTS = 0.45, 96  # Å between points, and points along an edge


def compare(model: Message, reference: Message, progress: Progress) -> Message:
    from ..comparison import compare

    progress(0.0, f"Comparing with {reference['name']}")
    comparison = compare(protein_of(model), protein_of(reference))
    scores = [
        f"true Cβ lDDT {comparison.global_lddt:.2f}",
        f"GDT-TS {comparison.gdt_ts:.2f}",
        f"RMSD {comparison.rmsd:.1f} Å",
    ]
    for title, value in (
        ("interface lDDT", comparison.interface_lddt),
        ("DockQ", comparison.dockq),
    ):
        if value is not None and np.isfinite(value):
            scores.append(f"{title} {value:.2f}")
    blocks = BlockMap.of_truth(comparison).blocks
    return {
        "reference": reference["name"],
        "lddt": comparison.lddt,
        "errors": [[*pair, block] for pair, block in blocks.items()],
        "summary": f"{', '.join(scores)}; {comparison.coverage:.0%} of the reference covered",
    }


def validate(
    scored: Message, density: Message | None, folder: str | None, progress: Progress
) -> Message:
    from ..validation.pipeline import validate

    protein = protein_of(scored)
    if folder:
        from ..validation.report import report_files

        check_outputs(report_files(folder))
    validation = validate(
        protein,
        matched_density(protein, density, progress),
        prediction=prediction_of(scored, protein),
        progress=progress,
    )
    if folder:
        from ..validation.report import write_report

        write_report(validation, folder)
    return validation.to_message()


def local_density(
    structure: Message, density: Message, points: NDArray[np.float32], progress: Progress
) -> Message:
    """The map about points (n, 3), on an upright grid, fading to nothing away from them."""
    from scipy.spatial import KDTree

    matched = matched_density(protein_of(structure), density, progress)
    assert matched
    low, high = points.min(0) - _MESH_REACH - 1, points.max(0) + _MESH_REACH + 1
    spacing = max(_FINEST_MESH, (matched.resolution or 0) / 5, max(high - low) / _MOST_MESH_POINTS)
    axes = [np.arange(*ends, spacing) for ends in zip(low, high, strict=True)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
    nearest = KDTree(points).query(grid, distance_upper_bound=_MESH_REACH + 1)[0]
    values = matched.interpolate(grid) * np.clip(_MESH_REACH + 1 - nearest, 0, 1)
    return Density(values.astype(np.float32), spacing * np.eye(3), low.astype(float)).to_message()


def matched_density(
    protein: Protein, density: Message | None, progress: Progress
) -> Density | None:
    """`density` has a `resolution`, `columns`, and a `source`: a path or a viewer's open map."""
    if density is None:
        return None
    from ..validation.matching import match_density

    progress(0.0, "Reading the map")
    source, columns = density["source"], density["columns"]
    return match_density(
        protein,
        source if isinstance(source, str) else Density(**source),
        density["resolution"],
        columns and columns.replace(",", " ").split(),
    )
