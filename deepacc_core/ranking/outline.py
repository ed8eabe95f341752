"""The little that is kept in memory of each model in a pool."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import gemmi
import numpy as np
from numpy.typing import NDArray

from ..amino_acids import CA
from ..errors import DeepaccError
from ..molecule.geometry import peptide_bonds
from ..molecule.protein import Chain, Protein, beta_carbons
from ..structure import model_protein, read_structure

FEWEST_RESIDUES = 5


class ModelFile(NamedTuple):
    """`number` counts from 1; it is None for a file's only model."""

    path: Path
    number: int | None = None


Source = ModelFile | Protein


class Strand(NamedTuple):
    """A chain's sequence, and the positions of residues that are not bonded to the next."""

    sequence: str
    breaks: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Outline:
    """`points` is (2, L, 3): the Cα and Cβ atoms of all strands."""

    strands: tuple[Strand, ...]
    points: NDArray[np.float32]
    digest: str


def read_chains(source: Source) -> tuple[list[Chain], str]:
    """The chains that are long enough to rank, in bonded order, and a digest of them."""
    if isinstance(source, Protein):
        protein = source
    else:
        protein = model_protein(source.path, _structure(source.path), source.number or 1)
    chains = [
        chain
        for chain in protein.chains
        if len(chain) >= FEWEST_RESIDUES
    ]
    if not chains:
        raise DeepaccError(f"{label(source)}: no chain has {FEWEST_RESIDUES} residues")
    digest = hashlib.sha256()
    for chain in chains:
        digest.update(chain.sequence.encode() + np.asarray(chain.xyz, np.float32).tobytes())
    return chains, digest.hexdigest()


def read_outline(source: Source) -> Outline:
    chains, digest = read_chains(source)
    strands = tuple(
        Strand(chain.sequence, tuple(np.flatnonzero(~peptide_bonds(chain.xyz)).tolist()))
        for chain in chains
    )
    xyz = np.concatenate([chain.xyz for chain in chains])
    return Outline(strands, np.stack([xyz[:, CA], beta_carbons(xyz)]), digest)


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
    return source.name if isinstance(source, Protein) else str(source.path)


def _structure(path: Path) -> gemmi.Structure:
    """The last file stays parsed, or one of many models would be parsed once for each."""
    status = path.stat()
    return _parsed(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _parsed(path: Path, *_version: int) -> gemmi.Structure:
    return read_structure(path)
