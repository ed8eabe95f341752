"""Predictions in the formats that other programs read. Importing this needs numpy alone."""

from __future__ import annotations

from ..atoms import AtomTable
from ..molecule.protein import Protein
from ..prediction import Prediction
from ..support.files import PathLike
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
) -> None:
    """Write a structure's prediction, atomically, in one of `FORMATS` (default: by the suffix).

    `target` and `author` fill the header of a CASP file. A prediction that was made for another
    structure is refused.
    """
    from .writers import write

    write(structure, prediction, path, format_of(path, format), target, author)
