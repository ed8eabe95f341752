"""The files that a command is given, and a name of its own for each."""

from __future__ import annotations

import os
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import DeepaccError
from ..support.compression import STRUCTURE_SUFFIXES, decompressed
from ..support.files import PathLike, stem
from . import available_cores

FILES_PER_WORKER = 20  # fewer would not repay the time it takes to start one
_SNIFFED_BYTES = 2**16


class Input(NamedTuple):
    name: str
    path: Path


def collect_inputs(paths: Iterable[PathLike]) -> list[Input]:
    """Each named file and the structure files directly inside each named folder, once each.

    A file's name is its stem. Files that share a stem keep their extensions and, where that is
    not enough, their folders: `a.pdb`, `a.cif`; `run1_model`, `run2_model`.
    """
    files: dict[Path, None] = {}
    for path in map(Path, paths):
        found = sorted(filter(_is_structure, path.iterdir())) if path.is_dir() else [path]
        if not found:
            raise DeepaccError(f"{path}: no PDB or mmCIF files in this folder")
        files |= dict.fromkeys(Path(os.path.abspath(file)) for file in found)
    return list(map(Input, _unique_names(list(files)), files))


def workers_for(files: int) -> int:
    """How many local processes a batch of this size is worth."""
    return max(min(available_cores(), files // FILES_PER_WORKER), 1)


def _is_structure(path: Path) -> bool:
    """By extension, or else by content: CASP's files have no extension."""
    if path.name.startswith(".") or path.is_dir():
        return False
    if path.name.lower().removesuffix(".gz").endswith(STRUCTURE_SUFFIXES):
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = b"\n" + decompressed(file).read(_SNIFFED_BYTES)
    except (OSError, EOFError, zlib.error):
        return False
    return b"\0" not in start and any(mark in start for mark in (b"\nATOM  ", b"\nHEADER    "))


def _unique_names(files: list[Path]) -> list[str]:
    # Compared without case, as macOS and Windows compare file names.
    def repeated(names: list[str]) -> list[int]:
        counts = Counter(name.casefold() for name in names)
        return [index for index, name in enumerate(names) if counts[name.casefold()] > 1]

    names = [stem(file) for file in files]
    for index in repeated([os.path.join(file.parent, stem(file)) for file in files]):
        names[index] = files[index].name
    for depth in range(2, max((len(file.parts) for file in files), default=0)):
        for index in repeated(names):
            if len(files[index].parts) > depth:
                names[index] = f"{files[index].parts[-depth]}_{names[index]}"
    while clashes := repeated(names):
        for number, index in enumerate(clashes, 1):
            names[index] += f"_{number}"
    return names
