"""Restraints as Rosetta constraint files."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..molecule.protein import Protein
from ..prediction import Prediction
from ..prediction.regions import unreliable_residues
from ..support.files import PathLike, write_text
from .restraints import (
    AGGRESSIVE,
    ALL_ATOM_SPLINE_WEIGHT,
    COARSE_SPLINE_WEIGHT,
    CONSERVATIVE,
    CONTACT_FLAT,
    KNOTS,
    WALL,
    Restraints,
    make_restraints,
    spline,
)
from .selection import selected_residues


def constraint_lines(sequence: str, restraints: Restraints, coarse: bool) -> Iterator[str]:
    """One line for each pair. Residues count from 1, as in a pose of this chain alone."""
    atoms = [f"{'CA' if code in 'GX' else 'CB'} {n}" for n, code in enumerate(sequence, 1)]
    for (i, j), (centre, width, depth) in zip(restraints.well_pairs, restraints.wells, strict=True):
        low, high, slope = centre - width, centre + width, 5 / width
        if coarse:
            function = f"BOUNDED {low:.3f} {high:.3f} {width:g} 0.5 confident"
        else:
            function = (
                f"SUMFUNC 3 SCALARWEIGHTEDFUNC {-depth:g} SIGMOID {low:.3f} {slope:g} "
                f"SCALARWEIGHTEDFUNC {depth:g} SIGMOID {high:.3f} {slope:g} CONSTANTFUNC {depth:g}"
            )
        yield f"AtomPair {atoms[i]} {atoms[j]} {function}\n"
    for i, j in restraints.contact_pairs:
        yield f"AtomPair {atoms[i]} {atoms[j]} BOUNDED 0 {CONTACT_FLAT:g} 1 0.5 contact\n"
    weight = COARSE_SPLINE_WEIGHT if coarse else ALL_ATOM_SPLINE_WEIGHT
    for row, (i, j) in enumerate(restraints.spline_pairs):
        origin = restraints.spline_origins[row]
        knots = [1.0, 2.0, WALL, *(x for x in origin - KNOTS[::-1] if x > WALL + 0.3)]
        x_axis = " ".join(f"{x:.2f}" for x in knots)
        y_axis = " ".join(f"{spline(restraints.splines, row, origin, x)[0]:.2f}" for x in knots)
        function = f"SPLINE estogram NONE 1 {weight:g} 0.5 x_axis {x_axis} y_axis {y_axis}"
        yield f"AtomPair {atoms[i]} {atoms[j]} {function}\n"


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
    paths = []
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
