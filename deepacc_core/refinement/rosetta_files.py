"""Restraints as Rosetta constraint files."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..mechanics.engines.rosetta_constraints import constraint_lines
from ..molecule.protein import Protein
from ..prediction import Prediction
from ..prediction.fitting import fit_prediction
from ..prediction.regions import unreliable_residues
from ..support.files import PathLike, write_text
from .restraints import AGGRESSIVE, CONSERVATIVE, make_restraints
from .selection import selected_residues


def write_restraints(
    protein: Protein,
    prediction: Prediction,
    folder: PathLike,
    selection: str | ArrayLike | None = None,
) -> list[Path]:
    """Write each chain's restraints as chain<N>_<set>_<stage>.cst, and return the paths.

    With a selection, only the chains and pairs that it takes part in.
    """
    selected = None if selection is None else selected_residues(selection, protein.residues)
    prediction, paths = fit_prediction(prediction, protein), []
    chains = zip(protein.chains, prediction.chains, prediction.chain_slices, strict=True)
    for number, (chain, predicted, span) in enumerate(chains, 1):
        moving = np.ones(len(chain), bool) if selected is None else selected[span]
        if not moving.any():
            continue
        rebuilt = unreliable_residues(predicted) if selected is None else moving
        for name, strictness in (("conservative", CONSERVATIVE), ("aggressive", AGGRESSIVE)):
            full, simple = (
                make_restraints(chain.xyz, predicted, strictness, moving, rebuilt, splines)
                for splines in (True, False)
            )
            for stage, restraints in (("coarse", full), ("all_atom", full), ("contacts", simple)):
                paths.append(Path(folder, f"chain{number}_{name}_{stage}.cst"))
                lines = constraint_lines(chain.sequence, restraints, coarse=stage == "coarse")
                write_text(paths[-1], "".join(lines))
    return paths
