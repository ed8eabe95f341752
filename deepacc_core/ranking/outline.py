"""The little that is kept in memory of each model in a pool."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import gemmi
import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA
from ..comparison.alignment import Strand
from ..errors import DeepaccError
from ..executor.resuming import digest
from ..molecule.fingerprint import fingerprint
from ..molecule.protein import Protein, beta_carbons
from ..structure import model_protein, read_structure

FEWEST_RESIDUES = 5
MOST_RECENT = 50
_recent: dict[str, Protein] = {}  # by digest, so that a small pool's files are parsed once


class ModelFile(NamedTuple):
    """`number` counts from 1; it is None for a file's only model."""

    path: Path
    number: int | None = None


Source = ModelFile | Protein


@dataclass(frozen=True, eq=False)
class Outline:
    """`points` is (2, L, 3): the Cα and Cβ atoms of all strands. `digest` stands for the input."""

    strands: tuple[Strand, ...]
    points: NDArray[np.float32]
    digest: str


def read_again(source: Source, expected: str) -> Protein:
    """The protein whose outline had the `expected` digest. Raises DeepaccError if it changed."""
    if protein := _recent.pop(expected, None):
        return protein
    protein, now = _read(source)
    if now != expected:
        raise DeepaccError("the file changed while it was being ranked")
    return protein


def _read(source: Source) -> tuple[Protein, str]:
    if not isinstance(source, Protein):
        source = model_protein(source.path, _structure(source.path), source.number or 1)
    return source, digest(fingerprint(source).encode())


def read_outline(source: Source) -> Outline:
    """Raises DeepaccError if no chain is long enough to rank."""
    protein, own_digest = _read(source)
    if isinstance(source, ModelFile):
        _recent[own_digest] = protein
        if len(_recent) > MOST_RECENT:
            del _recent[next(iter(_recent))]
    if max(map(len, protein.chains)) < FEWEST_RESIDUES:
        raise DeepaccError(f"{label(source)}: no chain has {FEWEST_RESIDUES} residues")
    xyz = protein.xyz
    points = np.stack([xyz[:, CA], beta_carbons(xyz)])
    return Outline(tuple(map(Strand.of, protein.chains)), points, own_digest)


def read_outlines(given: Path | Protein) -> list[tuple[Source, Outline | DeepaccError]]:
    """Every model of a file. One that cannot be used does not spoil the rest."""
    sources: list[Source]
    if isinstance(given, Protein):
        sources = [given]
    elif (count := len(_structure(given))) > 1:
        sources = [ModelFile(given, number) for number in range(1, count + 1)]
    else:
        sources = [ModelFile(given)]
    outlines: list[tuple[Source, Outline | DeepaccError]] = []
    for source in sources:
        try:
            outlines.append((source, read_outline(source)))
        except DeepaccError as error:
            outlines.append((source, error))
    return outlines


def label(source: Source) -> str:
    """What to call it in a message."""
    return source.name if isinstance(source, Protein) else str(source.path)


def _structure(path: Path) -> gemmi.Structure:
    """The last file stays parsed, or one of many models would be parsed once for each."""
    status = path.stat()
    return _parsed(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _parsed(path: Path, *_version: int) -> gemmi.Structure:
    return read_structure(path)
