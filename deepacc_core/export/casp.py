"""CASP's QA format: QMODE 1 as it has been since CASP15, and QMODE 2 as it was up to CASP14."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DeepaccError
from ..molecule.protein import Protein
from ..support.version import __version__
from .search_model import position_error

NO_AUTHOR = "0000-0000-0000"
ERRORS_IN_A_LINE = 15


class Estimate(NamedTuple):
    """`lddt` has one value for each residue of the target, NaN where the model lacks it.

    `interface` is the score of a complex's interfaces, 0-1; None if it has none.
    """

    model: str
    score: float
    lddt: NDArray[np.float32] | None = None
    interface: float | None = None


def qa_text(
    estimates: Iterable[Estimate], mode: int, meaning: str, target: str, author: str | None
) -> str:
    """`meaning` says what the global score is."""
    lines = [
        "PFRMAT QA",
        f"TARGET {_one_word(target)}",
        f"AUTHOR {_one_word(author or NO_AUTHOR)}",
        f"REMARK Global score: {meaning}",
        *(["REMARK Residue errors in Angstroms: 1.5 exp(4 (0.7 - lDDT))"] if mode == 2 else []),
        *(["REMARK Interface score: predicted interface lDDT; X for none"] if mode == 1 else []),
        f"METHOD deepacc {__version__}",
        "MODEL 1",
        f"QMODE {mode}",
    ]
    for model, score, lddt, interface in estimates:
        words = [_one_word(model), f"{score:.4f}"]
        if mode == 1:
            words.append("X" if interface is None or np.isnan(interface) else f"{interface:.4f}")
        elif lddt is not None:
            words += ["X" if np.isnan(error) else f"{error:.1f}" for error in position_error(lddt)]
        for start in range(0, len(words), ERRORS_IN_A_LINE):
            lines.append(" ".join(words[start : start + ERRORS_IN_A_LINE]))
    return "\n".join([*lines, "END", ""])


def by_residue_number(protein: Protein, lddt: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scores laid along the target: a CASP model numbers its residues by their place in it."""
    numbers = np.array([residue.number for residue in protein.residues])
    if numbers[0] < 1 or (np.diff(numbers) < 1).any() or _chain_ids(protein) > 1:
        raise DeepaccError(
            f"{protein.name}: QMODE 2 needs one chain whose residue numbers rise from 1 or more; "
            "use casp1 or csv"
        )
    along_target = np.full(numbers[-1], np.nan, np.float32)
    along_target[numbers - 1] = lddt
    return along_target


def _chain_ids(protein: Protein) -> int:
    return len({residue.chain for residue in protein.residues})


def _one_word(name: str) -> str:
    return "_".join(name.split())
