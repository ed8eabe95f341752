"""The export formats, and which file names they go with."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ..errors import DeepaccError
from ..support.compression import content_suffix, uncompressed_name
from ..support.file_kinds import FileKind
from ..support.files import PathLike


class Format(NamedTuple):
    description: str
    suffix: str

    @property
    def kind(self) -> FileKind:
        if self.suffix in (".pdb", ".cif"):
            return "structure"
        return "table" if self.suffix == ".csv" else "text"


FORMATS = {
    "csv": Format("Per-residue table", ".csv"),
    "pdb": Format("PDB with scores as B-factors", ".pdb"),
    "cif": Format("mmCIF with scores as B-factors", ".cif"),
    "modelcif": Format("ModelCIF with quality records", ".cif"),
    "defattr": Format("ChimeraX residue attribute", ".defattr"),
    "casp1": Format("CASP QA, global and interface scores", ".qa"),
    "casp2": Format("CASP QA, with each residue's error", ".qa"),
    "mr": Format("Molecular-replacement model", ".pdb"),
}
_BY_SUFFIX = {
    ".csv": "csv",
    ".pdb": "pdb",
    ".ent": "pdb",
    ".cif": "cif",
    ".mmcif": "cif",
    ".defattr": "defattr",
    ".qa": "casp2",
}


def format_of(path: PathLike, chosen: str | None = None) -> str:
    """The format to write. A choice that the file's name contradicts is refused."""
    implied, choices = _BY_SUFFIX.get(content_suffix(path)), ", ".join(FORMATS)
    if chosen is None and implied is None:
        raise DeepaccError(f"{path}: the name does not tell the format; choose from {choices}")
    format = chosen or str(implied)
    if format not in FORMATS:
        raise DeepaccError(f"there is no format {format!r}; choose from {choices}")
    suffix = FORMATS[format].suffix
    if suffix in (".pdb", ".cif"):
        # Structures are read by their suffix; a search model may be of either kind.
        fits = implied == suffix[1:] or (format == "mr" and implied == "cif")
    else:
        fits = implied not in ("pdb", "cif") and uncompressed_name(path) == Path(path)
    if not fits:
        raise DeepaccError(f"{path}: a file in the {format} format needs the suffix {suffix}")
    return format
