"""Where a structure's full sequences come from: its own file, a FASTA file, or text."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..amino_acids import UNKNOWN
from ..atoms import AtomTable
from ..errors import DeepaccError
from ..molecule.residue_names import PARENTS
from ..support.files import PathLike
from .gaps import Sequences


def table_sequences(atoms: AtomTable) -> dict[str, str]:
    """Return each chain id's SEQRES or mmCIF sequence as one-letter text; none if there is none."""
    return {
        chain: "".join(PARENTS.get(name, UNKNOWN) for name in names)
        for chain, names in (atoms.seqres or {}).items()
    }


def file_sequences(path: PathLike) -> dict[str, str]:
    """`table_sequences` of a structure file."""
    from ..structure import read_atoms

    return table_sequences(read_atoms(path))


def read_fasta(path: PathLike) -> list[str]:
    """Return the sequences of a FASTA file, in upper case. A file of bare letters will do."""
    try:
        text = Path(path).read_text("utf-8-sig", "replace")
    except OSError as error:
        raise DeepaccError(f"{path}: {error.strerror}") from error
    lines = (":" if line.startswith(">") else line for line in text.splitlines())
    # A colon also joins the chains of a complex, as structure predictors take them.
    records = "".join("".join(lines).split()).replace("*", "").replace("-", "").split(":")
    sequences = [record.upper() for record in records if record]
    if not sequences or not all(one.isascii() and one.isalpha() for one in sequences):
        raise DeepaccError(f"{path}: not a FASTA file of amino-acid letters")
    return sequences


def as_sequences(source: PathLike | Mapping[str, str]) -> Sequences:
    """Return the sequences that a path, one-letter text or a mapping from chain ids stands for."""
    if isinstance(source, Mapping):
        return source
    if isinstance(source, str) and source.isascii() and source.isalpha() and source.isupper():
        return source
    return read_fasta(source)
