"""From a format's name to its file."""

from __future__ import annotations

from ..structure import write_atoms, write_structure
from ..support.files import PathLike, write_text
from . import casp
from .model_cif import model_cif
from .scored import Scored
from .search_model import search_model
from .tables import attribute_file, residue_table


def write(
    scored: Scored, path: PathLike, format: str, target: str | None, author: str | None
) -> None:
    match format:
        case "csv":
            write_text(path, residue_table(scored))
        case "defattr":
            write_text(path, attribute_file(scored))
        case "pdb" | "cif":
            write_structure(scored.with_scores_as_b_factors(), path)
        case "mr":
            write_atoms(search_model(scored.protein, scored.lddt), path)
        case "modelcif":
            write_text(path, model_cif(scored))
        case "casp1" | "casp2":
            write_text(path, _casp_text(scored, int(format[-1]), target, author))


def _casp_text(scored: Scored, mode: int, target: str | None, author: str | None) -> str:
    name = scored.protein.name
    lddt = casp.by_residue_number(scored.protein, scored.lddt) if mode == 2 else None
    estimate = casp.Estimate(
        name, float(scored.lddt.mean()), lddt, scored.prediction.interface_lddt
    )
    return casp.qa_text([estimate], mode, "mean predicted C-beta lDDT", target or name, author)
