"""What refinement returns. Needs numpy alone."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..atoms import AtomTable
from ..molecule.protein import Protein
from ..prediction import Prediction
from ..support.files import PathLike

if TYPE_CHECKING:
    from .output.table import Edit

CAPPED = 0.01  # a confidence this far under the score is a cap, and not rounding


class Verdict(StrEnum):
    """What the evidence supports, from the least change to the most doubtful one."""

    UNCHANGED = "unchanged"  # nothing was tried
    KEPT = "kept"  # nothing was shown to beat the start's backbone
    BETTER = "better"
    UNCERTAIN = "uncertain"  # changed or built, but the models disagree or it still scores low

    @property
    def headline(self) -> str:
        return {
            Verdict.UNCHANGED: "Nothing moved",
            Verdict.KEPT: "Backbone kept",
            Verdict.BETTER: "Probably better",
            Verdict.UNCERTAIN: "Uncertain",
        }[self]


@dataclass(frozen=True, eq=False, kw_only=True)
class Answer:
    """One refined structure. `atoms` is None if a Protein was given.

    `confidence` (residues) is the predicted lDDT, capped in refined residues by what the
    other evidence bears out: colour by it. `movement` is the Cα RMSD from the start in
    Å, over what was refined.
    """

    protein: Protein
    atoms: AtomTable | None
    confidence: NDArray[np.float32]
    movement: float
    edit: Edit = field(repr=False)
    source: PathLike | None = field(repr=False)

    def save(self, path: PathLike) -> None:
        """Write the input file with the moved atoms changed: mmCIF for `.cif`, otherwise PDB."""
        from ..support.files import check_outputs
        from .output.files import write_edit

        check_outputs([(path, "structure")], [self.source])
        write_edit(self.edit, self.source, path)


@dataclass(frozen=True, eq=False, kw_only=True)
class Alternative(Answer):
    """The result with another conformation of one stretch.

    `lddt` and `fit` are that stretch's mean predicted lDDT and correlation with the map. `support`
    counts the independent searches that ended near it. `label` is one line for a list.
    """

    lddt: float
    fit: float | None
    support: int
    label: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Refinement(Answer):
    """The result. Masks are over its own residues, of which `built` are not in the input.

    `spread` is the Cα RMSD in Å between independent models, if there were any. `fit` is the mean
    correlation with the map before and after; before, an absent residue counts as 0. `regions` are
    selections that were left for the user to choose.
    """

    before: Prediction
    after: Prediction
    verdict: Verdict
    improved: bool  # if not, `protein` and `atoms` are the start
    rebuilt: NDArray[np.bool_]
    built: NDArray[np.bool_]
    spread: float | None
    fit: tuple[float, float] | None
    regions: tuple[str, ...]
    alternatives: tuple[Alternative, ...]
    summary: str
