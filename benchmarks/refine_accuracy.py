"""How much true lDDT refinement gains on real models, whole or in a selection.

    python benchmarks/refine_accuracy.py FOLDER LIST -o OUT [--effort E] [--restraints]

FOLDER is laid out as for training. LIST names a starting model on each line, as
<target>/models/<model>.pdb, and then a selection if there is one. Each result goes to
OUT/<target>/<model>.pdb, with its prediction beside it. The gain is in all-atom lDDT for a whole
model, and in Cβ lDDT for a selection.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import deepacc_core
from deepacc_core.amino_acids import CA
from deepacc_core.comparison.lddt import all_atom_lddt, beta_lddt
from deepacc_core.refinement import warm_up
from deepacc_core.refinement.efforts import EFFORTS
from deepacc_core.refinement.selection import selected_residues
from deepacc_core.training.data.targets import native_coordinates

COLUMNS = "start", "gain", "overrated", "as shown", "size", "CPU s"


def measure(start, result, native, selection):
    """`overrated` is the predicted minus the true Cβ lDDT, and `as shown` takes the confidence.

    `size` is the radius of gyration over the native's.
    """
    truth, after = native_coordinates(start, native), result.protein.xyz
    known = ~np.isnan(truth[:, CA, 0])
    rows = known & (selected_residues(selection, start.residues) if selection else True)
    old, new = (np.nanmean(beta_lddt(xyz, truth)[rows]) for xyz in (start.xyz, after))
    claims = [scores[rows].mean() - new for scores in (result.after.lddt, result.confidence)]
    if not selection:
        old, new = (all_atom_lddt(xyz, truth) for xyz in (start.xyz, after))
    size = np.sqrt(after[known, CA].var(0).sum() / truth[known, CA].var(0).sum())
    return old, new - old, *claims, size


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("list", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--effort", choices=EFFORTS, default="quick")
    parser.add_argument("--model", default="standard")
    parser.add_argument("--restraints", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    options = {name: getattr(args, name) for name in ("effort", "model", "restraints", "seed")}
    warm_up()
    print(f"{'':36}" + "".join(f"{name:>11}" for name in COLUMNS))
    rows = []
    for name, *selection in map(str.split, args.list.read_text().splitlines()):
        path, began, selection = args.folder / name, time.process_time(), "".join(selection) or None
        result = deepacc_core.refine(path, selection, **options)
        spent, target = time.process_time() - began, path.parent.parent
        result.save(output := args.output / target.name / path.name)
        np.savez(output.with_suffix(".npz"), lddt=result.after.lddt)
        start, native = map(deepacc_core.read_protein, (path, target / "native.pdb"))
        rows.append((*measure(start, result, native, selection), spent))
        cells = "".join(f"{value:11.3f}" for value in rows[-1])
        print(f"{target.name:36}{cells}  {result.verdict}", flush=True)
    print(f"{f'mean of {len(rows)}':36}" + "".join(f"{value:11.3f}" for value in np.mean(rows, 0)))
    print(f"standard error of the gain {np.std(rows, 0, ddof=1)[1] / len(rows) ** 0.5:.3f}")


if __name__ == "__main__":
    main()
