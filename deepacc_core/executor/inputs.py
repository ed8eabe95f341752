"""The files that a command is given, and a name of its own for each."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import DeepaccError
from ..support.compression import DAMAGED_ARCHIVE, STRUCTURE_SUFFIXES, content_suffix, decompressed
from ..support.files import PathLike, stem
from .local import available_cores
from .predictor_folders import models_in, sample_name, sample_of

FILES_PER_WORKER = 20  # fewer would not repay the time it takes to start one
_SNIFFED_BYTES = 2**16


class Input(NamedTuple):
    name: str
    path: Path


def collect_inputs(
    paths: Iterable[PathLike], report: Callable[[str], None] = lambda _: None
) -> list[Input]:
    """Each named file and the structures in each named folder (see `models_in`), once each.

    Patterns that the shell left alone are expanded. `report` is told what a folder holds that is
    not read. A file's name is its stem. Files that share a stem keep their extensions and, where
    that is not enough, their folders: `a.pdb`, `a.cif`; `run1_model`, `run2_model`.
    """
    files: dict[Path, None] = {}
    for path in (match for given in paths for match in _matches(given)):
        found = _structures_in(path, report) if path.is_dir() else [path]
        files |= dict.fromkeys(Path(os.path.abspath(file)) for file in found)
    return list(map(Input, _unique_names(list(files)), files))


def _matches(path: PathLike) -> list[Path]:
    """Windows' shells expand no patterns, and others none in quotes."""
    if os.path.lexists(path) or not set(os.fspath(path)) & set("*?["):
        return [Path(path)]
    if found := glob.glob(os.path.expanduser(path), recursive=True):
        return sorted(map(Path, found))
    raise DeepaccError(f"{path}: no file matches this pattern")


def _structures_in(folder: Path, report: Callable[[str], None]) -> list[Path]:
    found = models_in(folder, _is_structure, report)
    read = {path.name for path in found if path.parent == Path(os.path.abspath(folder))}
    files = sorted(path for path in folder.iterdir() if path.name[0] != "." and not path.is_dir())
    unread = [path for path in files if path.name not in read]
    kinds = Counter(content_suffix(path) or "without extension" for path in unread)
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    if not found:
        others = f"; it holds {listed}" if unread else ""
        raise DeepaccError(f"{folder}: no PDB or mmCIF files in this folder{others}")
    # A predictor's own scores and alignments are no news.
    if unread and not any(map(sample_of, found)):
        report(f"{folder}: {len(unread)} of {len(files)} files not read: {listed}")
    return found


def workers_for(files: int) -> int:
    """How many local processes a batch of this size is worth."""
    return max(min(available_cores(), files // FILES_PER_WORKER), 1)


def _is_structure(path: Path) -> bool:
    """By extension, or else by content: CASP's files have no extension."""
    if path.is_dir():
        return False
    if content_suffix(path) in STRUCTURE_SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = b"\n" + decompressed(file).read(_SNIFFED_BYTES)
    except (OSError, *DAMAGED_ARCHIVE):
        return False
    marks = b"\nATOM  ", b"\nHEADER    ", b"\n_atom_site.Cartn_x"
    return b"\0" not in start and any(mark in start for mark in marks)


def _unique_names(files: list[Path]) -> list[str]:
    # Compared without case, as macOS and Windows compare file names.
    def repeated(names: list[str]) -> list[int]:
        counts = Counter(name.casefold() for name in names)
        return [index for index, name in enumerate(names) if counts[name.casefold()] > 1]

    names = [sample_name(file) for file in files]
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
