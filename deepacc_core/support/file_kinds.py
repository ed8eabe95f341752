"""Telling what a file holds from its first bytes, so that no output replaces another kind."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

from ..errors import DeepaccError
from .compression import DAMAGED_ARCHIVE, STRUCTURE_SUFFIXES, content_suffix, decompressed

FileKind = Literal["structure", "table", "text", "npz", "image", "weights", "database"]

_SUFFIXES = {
    "structure": STRUCTURE_SUFFIXES,
    "table": (".csv", ".tsv", ".tab", ".txt"),
    "npz": (".npz",),
    "image": (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff", ".eps", ".ps", ".webp"),
    "weights": (".safetensors",),
}
_SIGNATURES = {
    "npz": rb"\APK\x03\x04",
    "image": rb"\A(\x89PNG|%PDF|%!PS|\xff\xd8\xff|II\*\0|MM\0\*|RIFF....WEBP|<\?xml.{,400}<svg)",
    "weights": rb'\A....\0\0\0\0\{"',
    "database": rb"\ASQLite format 3",
    "density map": rb"\A(MTZ |.{208}MAP )",
    "sequence": rb"\A\s*>",
    "structure": rb"^(ATOM  |HETATM|HEADER |CRYST1|data_)|\A.{,400}dataBlocks",
    "binary": rb"\0",
    "table": rb"\A[^\n{]*[,\t]",
}


def check_replaceable(path: Path, kind: str, name: object) -> None:
    """Raise DeepaccError, about `name`, if `path` is a file that `kind` must not replace."""
    if not path.is_file() or not path.stat().st_size:
        return
    found = kind_of(path)
    # What cannot be recognised may be a damaged output, if it is named like one.
    unclear = found in ("text", "table", "binary") and content_suffix(path) in _SUFFIXES.get(
        kind, ()
    )
    if found != kind and not unclear and (kind, found) != ("text", "table"):
        raise DeepaccError(
            f"{name} exists and is another kind of file ({found}, not {kind}); "
            "choose another name for the output, or delete it first"
        )


def kind_of(path: Path) -> str:
    """Return a `FileKind`, "density map", "sequence" or "binary" for an existing file."""
    try:
        with path.open("rb") as file:
            start = decompressed(file).read(2**18)
    except (OSError, *DAMAGED_ARCHIVE):
        return "binary"
    flags = re.DOTALL | re.MULTILINE
    found = next(
        (kind for kind, sign in _SIGNATURES.items() if re.search(sign, start, flags)), "text"
    )
    named_as_structure = content_suffix(path) in STRUCTURE_SUFFIXES
    return "structure" if named_as_structure and found == "text" else found
