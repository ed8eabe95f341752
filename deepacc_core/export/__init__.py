"""Predictions in the formats that other programs read. Importing this needs numpy alone."""

from __future__ import annotations

from ..atoms import AtomTable
from ..molecule.protein import Protein
from ..prediction import Prediction
from ..support.files import PathLike, check_outputs
from .formats import FORMATS, format_of

__all__ = ["FORMATS", "export"]


def export(
    structure: PathLike | AtomTable | Protein,
    prediction: Prediction,
    path: PathLike,
    format: str | None = None,
    *,
    target: str | None = None,
    author: str | None = None,
    frame: int = 1,
) -> None:
    """Write a structure's prediction, atomically, in one of `FORMATS` (default: by the suffix).

    `target` and `author` fill the header of a CASP file. `frame` picks one of a file's models,
    counted from 1. A prediction that was made for other residues or coordinates is refused.
    """
    from .scored import join
    from .writers import write

    format = format_of(path, format)
    source = None if isinstance(structure, AtomTable | Protein) else structure
    check_outputs([(path, FORMATS[format].kind)], [source])
    write(join(structure, prediction, frame), path, format, target, author)
